/* The mean of several runs. It keeps no run: a command's peak memory and the time of its exec both
 * grow with the memory of the process that forks it. */
#pragma once

#include "measure/run_report.h"

/* Start it zeroed. */
struct run_mean {
    struct run_report report;
    struct figure_stats *stats;  /* one for each of the report's figures */
    size_t warned[DISTURBANCES]; /* in so many runs */
};

/* The exit is the last run's. One that the user cut short counts only if it is the first. */
void run_mean_add(struct run_mean *mean, const struct run_report *run);

/* Means, with the deviation between the runs; peaks are the highest. Releases all the rest. */
struct run_report run_mean_finish(struct run_mean *mean);
