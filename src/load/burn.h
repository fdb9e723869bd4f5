#pragma once

#include "base/clock.h"

/* Repeats a short piece of work for about this long. Gives the CPU time that it took, which is less
 * where the thread was preempted. */
static inline int64_t burn(void (*piece)(void *state), void *state, uint64_t ns)
{
    int64_t start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID), end_ns = monotonic_ns() + (int64_t)ns;
    do
        piece(state);
    while (monotonic_ns() < end_ns);
    return clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;
}
