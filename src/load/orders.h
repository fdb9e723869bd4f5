/* A replay's workers, and what they are told: how much of each trigger to have fired by when. */
#pragma once

#include "load/crew.h"

struct orders {
    pthread_mutex_t lock;
    int64_t slice_ns;
    double costs_ns[PRONY_MAX_EVENTS];

    /* Totals over all workers, in the order of the crew's triggers, rising evenly in between. */
    int64_t from_ns, until_ns;
    double before[PRONY_MAX_EVENTS], after[PRONY_MAX_EVENTS];
    bool are_last;

    uint64_t turns; /* that the workers have taken, each of which has a cost of its own */
};

/* Adds these amounts, to be spread from the end of the last ones until the given time. */
void orders_add(struct orders *orders, const double *amounts, size_t count, int64_t from_ns,
                int64_t until_ns, bool are_last);

/* The events that giving and following the orders have caused, by a model. */
double orders_overhead(struct orders *orders, size_t event, size_t trigger_count);

/* A crew's work, whose context is the orders. */
int orders_follow(struct worker *worker, void *orders);
