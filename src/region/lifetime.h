/* Starting and stopping: the monitor runs while any thread that has used a region lives. Follows
 * threads' exits, forks and the end of the process. */
#pragma once

#include "region/monitor.h"

/* The calling thread's accounts; NULL until lifetime_join(), and again after a fork. */
extern _Thread_local struct tenant *this_tenant;

/* Starts whatever is not running yet, and sets this_tenant. */
int lifetime_join(void);

/* Starts the monitor, unless it has started, and keeps it running for good. */
int lifetime_hold(int64_t interval_ns);

/* What the results are made from. */
struct books {
    const struct monitor *monitor; /* NULL if measuring never started */
    const struct event_list *events;
    const bool *counted; /* for each event, whether every thread could count it */
};

/* Between these the ledger is up to date, and locked. */
struct books books_open(void);
void books_close(void);
