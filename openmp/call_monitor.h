/* A thread that accompanies a long call of a region. While the host thread reports no steps, it
 * measures progress in instructions, and applies the policy in the host's place. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

struct call_monitor {
    bool is_running;
    pthread_t thread;
    atomic_uint is_stopping;        /* a futex */
    _Atomic int64_t last_report_ns; /* of steps, by the host */
    pthread_mutex_t lock;           /* guards the call's interval, controller and packing */
};

struct region_call;

void monitor_start(struct region_call *call);
void monitor_stop(struct region_call *call);
