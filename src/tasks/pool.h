/* The data structures of the hierarchical work-stealing scheduler. Each worker pushes tasks on a
 * private stack, without locking. When other workers are searching for work, it moves its oldest
 * tasks to its group's deque. A group is the workers that share an L3 cache. They pop the newest
 * task from the deque, and when the whole group is out of work, one of them steals from another. */
#pragma once

#include "machine/machine.h"

#include <prony/tasks.h>
#include <pthread.h>
#include <stdalign.h>
#include <stdatomic.h>

/* Avoids false sharing. It is two cache lines, since processors prefetch them in pairs. */
#define CACHE_ALIGNED alignas(128)

/* The public structs have no _Atomic fields, because C++ includes them. */
#define LOAD_SEQ_CST(field)         __atomic_load_n(&(field), __ATOMIC_SEQ_CST)
#define STORE_SEQ_CST(field, value) __atomic_store_n(&(field), value, __ATOMIC_SEQ_CST)

enum sleep_state {
    AWAKE,
    IDLE,   /* asleep until there is work */
    BLOCKED /* asleep, and not available for work */
};

struct task_worker {
    CACHE_ALIGNED struct prony_worker stack; /* first, so that worker_of() is a cast */
    _Atomic uint64_t iterations, helped;
    struct prony_tasks *pool;
    struct worker_group *group;
    unsigned index;
    unsigned nesting;           /* depth of loops and shared tasks */
    bool in_serial_phase;       /* worker 0's next spawn must tell the limiter */
    uintptr_t help_stack_limit; /* it runs no other worker's task below this stack address */

    CACHE_ALIGNED _Atomic uint32_t sleep_state; /* a futex */
    atomic_bool parked;
    atomic_bool refill_requested; /* one of its tasks was taken, so it should share more */
    const struct cpu *cpu;
    pthread_t thread;
};

struct worker_group {
    CACHE_ALIGNED pthread_mutex_t lock; /* guards the deque and each member's `shared` */
    struct prony_task *oldest, *newest;
    atomic_size_t length;
    atomic_uint searching;
    atomic_bool has_thief;
    _Atomic uint64_t steals, stolen;

    CACHE_ALIGNED struct task_worker **members;
    size_t member_count;
    struct worker_group **by_distance; /* itself, then all the others */
};

struct prony_tasks {
    CACHE_ALIGNED atomic_size_t queued;
    atomic_uint searching;     /* workers that need a task, including sleepers */
    atomic_uint sleepers;      /* workers in the IDLE state */
    atomic_uint stack_limited; /* joining workers with too little stack to run other tasks */

    CACHE_ALIGNED struct task_worker *workers;
    struct worker_group *groups;
    unsigned worker_count, group_count, threads_started;
    bool has_membarrier, pins;
    bool takes_oldest; /* from the group's own deque, instead of the newest */
    atomic_bool stopping;
    struct machine machine;
    struct worker_limiter *limiter;
    pthread_mutex_t run_lock; /* held by the thread that is worker 0 */

    /* For tests: called during each steal, with both groups locked. */
    void (*on_steal)(const struct task_worker *thief, const struct worker_group *victim);
};

static inline struct task_worker *worker_of(struct prony_worker *handle)
{
    return (struct task_worker *)handle;
}

/* For a counter with a single writer, which needs no atomic read-modify-write. */
static inline void counter_add(_Atomic uint64_t *count, uint64_t step)
{
    atomic_store_explicit(count, atomic_load_explicit(count, memory_order_relaxed) + step,
                          memory_order_relaxed);
}

/* prony_tasks_open() in two steps. The first takes ownership of the machine, even if it fails. */
int pool_build(struct machine *machine, const struct prony_tasks_options *options,
               struct prony_tasks **pool);
int pool_start(struct prony_tasks *pool);

/* Runs other workers' tasks until `awaited` is done or, if it is NULL, until the pool stops. */
void work_until(struct task_worker *self, struct prony_task *awaited);
