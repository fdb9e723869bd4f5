/* What may have disturbed a run, or left its figures incomplete. */
#pragma once

#include "client/measurement.h"
#include "measure/run_report.h"

/* Adds a warning for each to a report that has its figures. With `may_probe`, it looks for a noisy
 * neighbour where memory is in doubt, so call it as soon as the run has ended. */
void find_disturbances(const struct measurement *measurement, const struct subject *subject,
                       bool may_probe, struct run_report *report);
