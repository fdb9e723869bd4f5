/* A worker keeps its tasks on a private stack, which costs it no lock. When somebody is hungry it
 * moves the oldest to its group's queue. A group is the workers that share an L3: they take from
 * their queue newest first, and one of them steals for all when the whole group is dry. */
#pragma once

#include "machine/machine.h"

#include <prony/tasks.h>
#include <pthread.h>
#include <stdalign.h>
#include <stdatomic.h>

/* Two lines, since processors fetch them in pairs. */
#define OWN_LINE alignas(128)

/* The public structs have plain fields, for C++. */
#define PEEK(field)        __atomic_load_n(&(field), __ATOMIC_SEQ_CST)
#define POKE(field, value) __atomic_store_n(&(field), value, __ATOMIC_SEQ_CST)

enum rest {
    AWAKE,
    IDLE,   /* asleep until there is work */
    BLOCKED /* asleep, and will take none */
};

struct worker {
    OWN_LINE struct prony_worker stack; /* first, so that a public handle leads here */
    _Atomic uint64_t iterations, helped;
    struct prony_tasks *pool;
    struct group *group;
    unsigned index;
    unsigned nesting;     /* within loops and others' tasks */
    bool unpaced;         /* worker 0's next spawn begins a phase of tasks, for the governor */
    uintptr_t help_floor; /* below this address, its thread's stack has no room for others' tasks */

    OWN_LINE _Atomic uint32_t rest; /* a futex */
    atomic_bool parked;
    atomic_bool restocks; /* somebody has taken a task of its, and will soon want another */
    const struct cpu *cpu;
    pthread_t thread;
};

struct group {
    OWN_LINE pthread_mutex_t lock; /* of the queue, and of its members' `shared` */
    struct prony_task *oldest, *newest;
    atomic_size_t length;
    atomic_uint hungry;
    atomic_bool has_thief;
    _Atomic uint64_t steals, stolen;

    OWN_LINE struct worker **members;
    size_t member_count;
    struct group **by_distance; /* itself, then all the others */
};

struct prony_tasks {
    OWN_LINE atomic_size_t queued;
    atomic_uint hungry;   /* workers that look for a task, the idle included */
    atomic_uint sleepers; /* the idle */
    atomic_uint stuck;    /* workers that wait, with no stack left to help on */

    OWN_LINE struct worker *workers;
    struct group *groups;
    unsigned worker_count, group_count, threads_started;
    bool can_fence_others, pins;
    atomic_bool stopping;
    struct machine machine;
    struct pacing *pacing;
    pthread_mutex_t turn; /* to be worker 0 */

    /* Lets a test watch each theft, from inside it. */
    void (*on_steal)(const struct worker *thief, const struct group *victim);
};

static inline struct worker *worker_of(struct prony_worker *handle)
{
    return (struct worker *)handle;
}

/* For a count that only its worker changes. */
static inline void count_up(_Atomic uint64_t *count, uint64_t step)
{
    atomic_store_explicit(count, atomic_load_explicit(count, memory_order_relaxed) + step,
                          memory_order_relaxed);
}

/* prony_tasks_open() in two steps. The first takes over the machine, even if it fails. */
int pool_build(struct machine *machine, const struct prony_tasks_options *options,
               struct prony_tasks **pool);
int pool_start(struct prony_tasks *pool);
