/* One call of a parallel region: chooses its team, and learns from its time. */
#pragma once

#include "region.h"

struct call {
    unsigned num_threads; /* to ask the runtime for; 0 leaves it to the runtime */

    struct region *region; /* NULL for a call that is not timed */
    unsigned team, most;
    bool steers; /* it owns the region's policy */
    bool watched;
    int64_t start_ns, start_cpu_ns;
};

/* `asked` is the program's own num_threads, or 0. */
void call_begin(struct call *call, struct site *site, struct origin origin, unsigned asked);
void call_end(const struct call *call);
