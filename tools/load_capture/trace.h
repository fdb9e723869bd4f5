/* What a workload did over time, from a live run or from a recording. */
#pragma once

#include "load_capture/time_bins.h"

#include <sys/types.h>

struct trace {
    struct ledger ledger;
    char machine[128];
    size_t cpu_count;      /* 0 where it is unknown */
    size_t active_threads; /* the most that worked within one step; 0 where it is unknown */
    double base_mhz;       /* the clock to assume where none was measured; or 0 */

    int exit_code, signal; /* of the command, if there was one */
    int interruption;      /* the signal that ended the watch over a process, or 0 */
};

struct trace_request {
    char *const *argv; /* beside a pid, it only says when to stop */
    pid_t pid;
    int64_t duration_ns; /* with no command: 0 means until a signal, or the process's end */
};

/* Both take a trace that is zeroed apart from its ledger's step. Free that even after a failure. */
int trace_live(struct trace *trace, const struct trace_request *request);
int trace_recording(struct trace *trace, const char *path);
