/* The parallel regions of this process: their call sites, state and rows in the shared table. */
#pragma once

#include "runtime.h"
#include "shared_table.h"

/* Fallbacks for naming a region whose symbol is not informative. Either may be NULL. */
struct region_origin {
    const void *caller;
    const char *source; /* ";file;function;line;column;;" */
};

/* A policy, and the history from which savings are estimated. */
struct controller {
    enum throttling_method method; /* METHOD_NONE until its first use */
    struct policy policy;
    unsigned last_limit;
    int64_t last_ns, unsampled_ns;
    double last_full_ns_per_work;
    double steady_ns, steady_work; /* totals at the full limit, outside tests */
};

struct parallel_region {
    struct shared_table *table;
    struct shared_row *row;
    _Atomic int64_t restoring_ns; /* spent by other regions to recreate or unpack its threads */

    /* Written by the thread that has set row->policy_locked. */
    struct controller controllers[PROGRESS_MEASURES];
    unsigned timed_calls;
    _Atomic double mean_call_ns; /* unthrottled; 0 until a call has ended */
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
