#pragma once

#include "measure/run_report.h"

/* The report that people read. `subject` says what was measured. */
void run_report_print(FILE *stream, const char *subject, const struct run_report *report);
