#pragma once

#include "base/clock.h"

/* Calls `work` repeatedly for about `ns` of wall time. Returns the CPU time used, which is less if
 * the thread was preempted. */
static inline int64_t busy_loop(void (*work)(void *state), void *state, uint64_t ns)
{
    int64_t start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID), end_ns = monotonic_ns() + (int64_t)ns;
    do
        work(state);
    while (monotonic_ns() < end_ns);
    return clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;
}
