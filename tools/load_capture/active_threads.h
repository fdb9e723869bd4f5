#pragma once

#include "output/json.h"

#include <sys/types.h>

/* Start it zeroed, and release `run_times`. */
struct activity {
    json_t *run_times; /* nanoseconds, by thread */
    int64_t time_ns;
};

/* How many threads of a process tree have done real work since the last call. */
size_t count_active_threads(struct activity *activity, pid_t root);
