/* Keeps a piece of bookkeeping to 1% of a CPU, while it allows a short burst. */
#pragma once

#include "base/clock.h"

#include <sys/param.h>

enum { OVERHEAD_DIVISOR = 100 };
#define OVERHEAD_BURST (SECOND / 2)

/* Given the time from which the work was allowed, returns that for its next turn. */
static inline int64_t overhead_next_ns(int64_t allowed_ns, int64_t now_ns, int64_t cost_ns)
{
    return MAX(allowed_ns, now_ns - OVERHEAD_BURST) + OVERHEAD_DIVISOR * cost_ns;
}
