/* What release 1.0.0's <prony/tasks.h> compiled into programs. Never change the layouts or the
 * inline functions here. Include this file in place of that header. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct prony_tasks;
struct prony_worker;

typedef void prony_task_function(struct prony_worker *worker, void *argument);

struct prony_tasks_options {
    size_t size;
    size_t workers;
    const struct prony_governor_options *governor;
};

struct prony_tasks_statistics {
    size_t size;
    unsigned workers, groups;
    uint64_t spawned;
    uint64_t shared;
    uint64_t steals;
    uint64_t stolen;
    double parked_s;
};

int prony_tasks_open(const struct prony_tasks_options *options, struct prony_tasks **pool);
void prony_tasks_close(struct prony_tasks *pool);
void prony_tasks_run(struct prony_tasks *pool, prony_task_function *function, void *argument);
void prony_tasks_limit(struct prony_tasks *pool, unsigned workers);
int prony_tasks_report(struct prony_tasks *pool, struct prony_tasks_statistics *statistics);

struct prony_task {
    prony_task_function *function;
    void *argument;
    struct prony_task *older;
    struct prony_task *before, *after; /* these and the next, only once it is shared */
    void *queue, *spawner;
};

struct prony_worker {
    struct prony_task *newest; /* of the tasks that are not joined yet */
    struct prony_task *shared; /* this one and all older are in the open */
    uint64_t spawned;
    unsigned attention; /* somebody wants work, or wants this worker to park */
};

void prony_task_attend_v1(struct prony_worker *worker);
void prony_task_wait_v1(struct prony_worker *worker, struct prony_task *task);

/* Both store `newest` and then load `attention`, with a fence for the compiler alone. Another
 * worker that needs that order has the kernel supply the processor's. */

static inline void prony_task_spawn(struct prony_worker *worker, struct prony_task *task,
                                    prony_task_function *function, void *argument)
{
    task->function = function;
    task->argument = argument;
    task->older = worker->newest;
    __atomic_store_n(&worker->spawned, worker->spawned + 1, __ATOMIC_RELAXED);
    __atomic_store_n(&worker->newest, task, __ATOMIC_RELEASE);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    if (__builtin_expect(__atomic_load_n(&worker->attention, __ATOMIC_RELAXED), 0))
        prony_task_attend_v1(worker);
}

static inline void prony_task_join(struct prony_worker *worker, struct prony_task *task)
{
    if (__builtin_expect(worker->newest == task, 1)) {
        __atomic_store_n(&worker->newest, task->older, __ATOMIC_RELEASE);
        __atomic_signal_fence(__ATOMIC_SEQ_CST);
        if (__builtin_expect(!__atomic_load_n(&worker->attention, __ATOMIC_RELAXED) &&
                                 __atomic_load_n(&worker->shared, __ATOMIC_RELAXED) != task,
                             1)) {
            task->function(worker, task->argument);
            return;
        }
        __atomic_store_n(&worker->newest, task, __ATOMIC_RELEASE);
    }
    prony_task_wait_v1(worker, task);
}
