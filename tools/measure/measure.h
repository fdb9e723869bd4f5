/* Measures one run of a command, or a stretch in the life of a process or a cgroup. */
#pragma once

#include "board/span.h"
#include "measure/run_report.h"
#include "source/context.h"

struct run_request {
    char *const *argv;   /* the command; beside a pid or a cgroup, it only says when to stop */
    int64_t duration_ns; /* with no command: 0 means until a signal, or the process's end */
    bool silent;         /* the command gets /dev/null for its input and output */
    bool brief;          /* take no time afterwards to find whose memory traffic it was */
    int64_t interval_ns; /* between samples; 0 for the usual */
    struct source_options sources; /* its pid, cgroup, events and watts; globs, for fewer meters */

    /* If set, it is called whenever frames have been taken in, the last ones included. */
    void (*observe)(const struct span *span, void *context);
    void *context;
};

/* A command that fails, or cannot be run, is still a report. */
int measure(const struct machine *machine, const struct run_request *request,
            struct run_report *report);

/* The mean of so many runs, or of those until one fails or the user interrupts. */
int measure_repeatedly(const struct run_request *request, size_t runs, struct run_report *report);
