/* One call of a parallel region: chooses its team size, and measures its time. */
#pragma once

#include "region.h"

struct region_call {
    unsigned num_threads; /* passed to the runtime; 0 means its default */

    struct parallel_region *region; /* NULL for a call that is not timed */
    unsigned team, max_threads;
    bool owns_policy; /* no other thread may use the region's policy */
    bool samples_cpu;
    int64_t start_ns, start_cpu_ns;
};

/* `requested` is the value of the num_threads clause, or 0. */
void call_begin(struct region_call *call, struct call_site *site, struct region_origin origin,
                unsigned requested);
void call_end(const struct region_call *call);
