/* What kept a run from the CPUs: a quota, the hypervisor, or other processes. */
#pragma once

#include "client/measurement.h"
#include "measure/process_poller.h"
#include "measure/run_report.h"

/* Adds a warning for each to a report that has its figures. Returns whether other processes were
 * busy during the run. */
bool find_competition(const struct measurement *measurement, const struct subject *subject,
                      struct run_report *report);

/* Adds the busiest processes to the warning about them, if the report has it. */
void name_competitors(struct process_poller *poller, struct run_report *report);
