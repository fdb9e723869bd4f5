/* The internal control variables (ICVs) that belong to each task: a task starts with its creator's
 * values, and its changes end with it. The runtime sees only one task per thread, so the values are
 * swapped in and out through its public functions. */
#pragma once

#include "runtime.h"

struct task_icvs {
    int num_threads, is_dynamic, max_active_levels, schedule, chunk;
};

struct task_icvs icvs_read(const struct omp_runtime *runtime);

/* Calls `body` with these values, or with the current ones if `icvs` is NULL. */
void icvs_call_with(const struct omp_runtime *runtime, const struct task_icvs *icvs,
                    void (*body)(void *), void *data);
