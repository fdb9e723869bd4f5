/* When a process gains privileges by exec, the kernel detaches its perf events without a word. */
#pragma once

#include "measure/run_report.h"

/* If the subject ran a set-user-ID or set-group-ID program, moves perf's counts from the report's
 * figures to what it misses, with that reason. */
void drop_counts_cut_by_set_id(const struct subject *subject, struct run_report *report);
