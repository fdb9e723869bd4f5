/* One call of a parallel region: applies the policy's limit to it, and measures its progress. */
#pragma once

#include "call_monitor.h"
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
    _Atomic uint64_t barriers;           /* the latest that a packed team has passed, */
    _Atomic int64_t barrier_ns;          /* and when */

    /* The rest belongs to the host thread, and to its monitor. */
    unsigned num_threads;          /* passed to the runtime; 0 means its default */
    struct call_interval interval; /* its region is NULL for a call that is not timed */
    enum throttling_method method;
    enum progress_measure measure;
    unsigned max_threads;
    bool was_limited, suspends_packing;
    int64_t start_ns;
    struct call_monitor monitor;
};

/* `requested` is the value of the num_threads clause, or 0. */
void call_begin(struct region_call *call, struct call_site *site, struct region_origin origin,
                unsigned requested);
void call_end(struct region_call *call);

/* The host calls this after reporting steps, with the time of the last one. It may begin an
 * interval with another limit. */
void call_note_steps(struct region_call *call, int64_t at_ns);
