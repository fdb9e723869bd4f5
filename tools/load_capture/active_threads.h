#pragma once

#include "output/json.h"

#include <sys/types.h>

/* Start it zeroed, and release `run_times`. */
struct thread_activity {
    json_t *run_times; /* nanoseconds, by thread */
    int64_t time_ns;
};

/* Counts the threads of a process tree that have been active since the last call. */
size_t count_active_threads(struct thread_activity *activity, pid_t root);
