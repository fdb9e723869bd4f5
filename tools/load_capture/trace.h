/* A workload's event counts over time, from a live run or from a recording. */
#pragma once

#include "load_capture/time_bins.h"

#include <sys/types.h>

struct load_trace {
    struct time_bins bins;
    char machine[128];
    size_t cpu_count;      /* 0 where it is unknown */
    size_t active_threads; /* the maximum within one step; 0 if unknown */
    double base_mhz;       /* the clock to assume where none was measured; or 0 */

    int exit_code, signal; /* of the command, if there was one */
    int interruption;      /* the signal that ended the capture of a pid, or 0 */
};

struct trace_request {
    char *const *argv; /* with a pid, the command only sets when to stop */
    pid_t pid;
    int64_t duration_ns; /* with no command; 0 runs until a signal or the process exits */
};

/* Both take a trace that is zeroed except for `bins.step_s`. Free the bins even after a failure. */
int trace_live(struct load_trace *trace, const struct trace_request *request);
int trace_recording(struct load_trace *trace, const char *path);
