/* Limits a probe's CPU usage (a token bucket), however slow the machine is to wake or migrate a
 * thread. */
#pragma once

#include "base/clock.h"

#include <stdbool.h>

struct probe_budget {
    int64_t credit_ns;
    int64_t time_ns, used_ns; /* the clock and the thread's CPU time, when last asked */
};

/* Call at the start of each sample, on the probe's own thread. `share` is of one CPU. */
static inline bool probe_budget_allows(struct probe_budget *budget, int64_t now_ns, double share)
{
    /* The cap allows the first few samples of a short run, but no burst after an idle period. */
    const int64_t most_ns = (int64_t)(share * SECOND / 2);
    int64_t used_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    int64_t earned_ns = (int64_t)(share * (double)(now_ns - budget->time_ns));
    int64_t credit_ns = budget->credit_ns + earned_ns - (used_ns - budget->used_ns);

    *budget = (struct probe_budget){credit_ns < most_ns ? credit_ns : most_ns, now_ns, used_ns};
    return credit_ns > 0;
}
