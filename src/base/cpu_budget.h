/* Holds recurring work to a share of a CPU, by a token bucket. */
#pragma once

#include "base/clock.h"

/* Charges work that began at `now_ns`, and moves `due_ns` to when more may be done. The budget that
 * builds up in `burst_ns` can be spent at once. Start `due_ns` at 0. */
static inline void cpu_budget_charge(int64_t *due_ns, int64_t now_ns, int64_t cost_ns, double share,
                                     int64_t burst_ns)
{
    int64_t earliest_ns = now_ns - burst_ns;
    *due_ns = (*due_ns > earliest_ns ? *due_ns : earliest_ns) + (int64_t)((double)cost_ns / share);
}
