/* Judges a load that runs in this process by the rules with which prony stat judges a command. */
#pragma once

#include "client/measurement.h"
#include "measure/process_poller.h"
#include "measure/run_report.h"

struct disturbance_watch {
    struct measurement measurement;
    struct process_poller poller;
    int64_t start_ns, start_cpu_ns;
};

/* The watch must not move. Close it even after a failure. */
int disturbance_watch_start(struct disturbance_watch *watch, const struct machine *machine);

/* Fills the warnings of a zeroed report. */
int disturbance_watch_stop(struct disturbance_watch *watch, struct run_report *report);

void disturbance_watch_close(struct disturbance_watch *watch);
