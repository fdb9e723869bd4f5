/* Measures one run of a command, or a stretch in the life of a process or a cgroup. */
#pragma once

#include "client/measurement.h"
#include "measure/run_report.h"
#include "process/subject.h"

struct run_request {
    struct subject_request subject;

    /* Measured over the same time as the subject, with a report each after the subject's. */
    const char *const *other_cgroups;
    size_t other_count;

    bool skip_neighbour_probe; /* take no time afterwards to find whose memory traffic it was */
    bool poll_processes; /* for I/O wait, the memory of the whole tree, and the names of others */
    int64_t interval_ns; /* between samples; 0 for the usual */
    struct source_options sources; /* its events and watts; globs, for fewer meters */

    /* If set, it is called every 1.5 s and at the end, while no frames are being added. */
    void (*observe)(const struct board_accumulator *frames, void *context);
    void *context;
};

/* A command that fails, or cannot be run, is still a report. Both calls fill one report, and one
 * more for each of the other cgroups. */
int measure(const struct machine *machine, const struct run_request *request,
            struct run_report *reports);

/* The mean of so many runs, or of those until one fails or the user interrupts. */
int measure_repeatedly(const struct run_request *request, size_t runs, struct run_report *reports);
