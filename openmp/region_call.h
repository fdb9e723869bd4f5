/* One call of a parallel region: applies the policy's limit to it, and measures its progress. */
#pragma once

#include "interval.h"
#include "packing.h"

struct region_call {
    /* Read by the whole team. */
    const struct omp_runtime *runtime;
    struct packing *packing; /* NULL for a nested call */
    pthread_t host;
    bool counts_steps;
    enum task_scheduler scheduler; /* TASKS_NONE for a nested call */
    struct shared_row *row;

    _Alignas(64) _Atomic uint64_t steps; /* in this interval */

    /* The rest belongs to the host thread. */
    unsigned num_threads;          /* passed to the runtime; 0 means its default */
    struct call_interval interval; /* its region is NULL for a call that is not timed */
    enum throttling_method method;
    unsigned max_threads;
    bool was_limited, suspends_packing;
    int64_t start_ns;
};

/* `requested` is the value of the num_threads clause, or 0. */
void call_begin(struct region_call *call, struct call_site *site, struct region_origin origin,
                unsigned requested);
void call_end(struct region_call *call);

/* The host calls this after reporting steps. It may begin an interval with another limit. */
void call_note_progress(struct region_call *call, int64_t now_ns);
