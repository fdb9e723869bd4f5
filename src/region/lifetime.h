/* Runs the monitor while any thread that has used a region is alive. Handles thread exit and fork.
 */
#pragma once

#include "region/monitor.h"

/* NULL until lifetime_attach_thread(), and again after a fork. */
extern _Thread_local struct thread_state *this_thread;

/* Starts the monitor if necessary, and sets this_thread. */
int lifetime_attach_thread(void);

/* Starts the monitor if necessary, and keeps it running until the process exits. */
int lifetime_keep_running(int64_t interval_ns);

/* What the results need besides the accounting. */
struct region_context {
    const struct monitor *monitor; /* NULL if measuring never started */
    const struct event_list *events;
    const bool *counted; /* for each event, whether every thread could count it */
};

/* regions_lock() brings the accounting up to date, and locks it. */
struct region_context regions_lock(void);
void regions_unlock(void);
