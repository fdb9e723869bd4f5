/* The parallel regions of this process: their call sites, state and rows in the shared table. */
#pragma once

#include "runtime.h"
#include "shared_table.h"

/* Fallbacks for naming a region whose symbol is not informative. Either may be NULL. */
struct region_origin {
    const void *caller;
    const char *source; /* ";file;function;line;column;;" */
};

struct parallel_region {
    struct shared_table *table;
    struct shared_row *row;
    _Atomic int64_t respawn_ns; /* spent by other regions to recreate its threads */

    /* Owned by the thread that has set row->policy_locked. */
    struct policy policy;
    int64_t last_ns, last_full_ns; /* of any call; of one with the full team */
    int64_t unsampled_ns;
    uint64_t steady_calls;
    _Atomic double steady_ns; /* their mean, which any thread may read */
};

/* A place at which the program enters its OpenMP runtime. */
struct call_site {
    const void *code;
    const struct omp_runtime *runtime;
    struct parallel_region *_Atomic region; /* NULL until it runs as an outermost region */
    struct call_site *next;
};

struct call_site *site_at(const void *code, enum openmp_abi abi);

/* Returns NULL if the shared table is unavailable or full. */
struct parallel_region *region_of(struct call_site *site, struct region_origin origin);
