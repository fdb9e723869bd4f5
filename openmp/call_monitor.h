/* A thread that accompanies a long call of a region. While the host thread reports no steps, it
 * measures progress in instructions, and applies the policy in the host's place. */
#pragma once

#include "packing.h"
#include "shared_table.h"

struct call_monitor {
    /* Set by the host before the start. The functions are called with `lock` held. */
    void (*measure_by)(void *call, enum progress_measure measure);
    void (*note_instructions)(void *call, double instructions);
    void *call;
    const struct shared_table *table;
    const struct packing *packing;
    unsigned max_threads;
    enum progress_measure first_measure;
    int64_t period_ns;
    _Atomic int64_t last_report_ns; /* of steps; the host keeps it current */

    bool is_running;
    pthread_t thread;
    atomic_uint is_stopping; /* a futex */
    pthread_mutex_t lock;    /* guards the call's interval, controller and packing */
};

void monitor_start(struct call_monitor *monitor);
void monitor_stop(struct call_monitor *monitor);
