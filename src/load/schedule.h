/* The schedule that a replay's workers follow: how much of each trigger to have fired by when. */
#pragma once

#include "load/worker_pool.h"

struct replay_schedule {
    pthread_mutex_t lock;
    int64_t slice_ns;
    double costs_ns[PRONY_MAX_EVENTS];

    /* Totals over all workers at those two times, indexed like the pool's triggers. They are
     * interpolated linearly in between. */
    int64_t from_ns, until_ns;
    double before[PRONY_MAX_EVENTS], after[PRONY_MAX_EVENTS];
    bool is_final;

    /* The CPU time that the workers have spent in the triggers of these events. */
    uint64_t timed_events;
    _Atomic int64_t timed_ns;

    uint64_t iterations; /* of the workers' loops, each of which causes events too */
};

/* Appends these amounts, to be spread evenly from `from_ns` to `until_ns`. */
void schedule_append(struct replay_schedule *schedule, const double *amounts, size_t count,
                     int64_t from_ns, int64_t until_ns, bool is_final);

/* Estimates the events caused by the scheduling itself. */
double schedule_overhead(struct replay_schedule *schedule, size_t event, size_t trigger_count);

/* The share of all that was scheduled, by its cost, that the workers fired before they ended. */
double schedule_share_done(const struct replay_schedule *schedule, const struct worker_pool *pool);

/* The work function of a pool whose context is the schedule. */
int schedule_follow(struct load_worker *worker, void *schedule);
