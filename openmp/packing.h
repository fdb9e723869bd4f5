/* Thread packing: confines a team to fewer CPUs with affinity masks, without changing its size.
 * There is one packing for each host thread, which is a thread that starts outermost regions.
 *
 * A helper thread exists while a team is packed. It is a watchdog, which unpacks the team if its
 * progress is not reported in time, and it makes libgomp's waiting threads sleep. */
#pragma once

#include "runtime.h"

#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdint.h>

struct packing {
    atomic_uint limit;           /* CPUs in use, or 0 if the team is not packed; a futex */
    atomic_uint cpu_count;       /* of `allowed` */
    _Atomic int64_t deadline_ns; /* for the watchdog */

    /* Guarded by the lock in packing.c. */
    cpu_set_t allowed; /* the union of the threads' own masks */
    cpu_set_t chosen;

    /* Used by the host thread, and by the helper until it posts `helper_ready`. */
    const struct omp_runtime *runtime;
    unsigned processors, team;
    bool has_helper;
    pthread_t helper;
    sem_t helper_ready;
};

/* The calling thread's packing, which lasts until the thread exits. */
struct packing *packing_of_host(const struct omp_runtime *runtime);

/* Each thread of the team calls this before it runs the program's code. */
void packing_add_thread(struct packing *packing);

/* A thread is working while it runs the program's code, and does not wait in the runtime. */
void packing_set_working(bool is_working);
void packing_visit_working_threads(const struct packing *packing,
                                   void (*visit)(void *context, pid_t id), void *context);

/* Packs the other threads of a team of `team` onto `limit` CPUs; 0 unpacks it. It may be refused,
 * or be undone at any time, so packing->limit has the true state. */
void packing_set(struct packing *packing, const struct omp_runtime *runtime, unsigned limit,
                 unsigned team);

/* Unpacks a team that is between regions. The kernel tends to wake its threads where they last ran,
 * so each is bound to a different CPU until it enters the next region. */
void packing_spread(struct packing *packing);

/* The host is packed only while it runs a region's body, so that serial code has its own mask, and
 * so does libomp, which saves and restores it while forking. The other threads stay packed between
 * regions, so that they need not move. */
void packing_confine_host(struct packing *packing);
void packing_release_host(struct packing *packing);

/* Between these calls every thread has its own mask. */
void packing_suspend(void);
void packing_resume(void);

/* Starts a thread of this library's own, without unpacking any team. */
bool start_internal_thread(pthread_t *thread, void *(*run)(void *), void *argument);
