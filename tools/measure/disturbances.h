#pragma once

#include "measure/summary.h"

/* Adds a warning in plain words for each thing that disturbed a summarised run. Where memory is
 * in doubt this looks at the machine again, so call it at once. */
void find_disturbances(const struct run *run, struct run_report *report);
