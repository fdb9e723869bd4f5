/* What task_spawn.c, task_wait.c and task_team.c share.
 *
 * A new task goes on its thread's private stack, and stays there, even if another thread runs it,
 * until a wait pops it. A task that is to outlive that wait is disowned instead: it moves to the
 * team's deque, its task group counts it, and the thread that runs it frees it. Tasks with
 * dependences are always disowned.
 *
 * A wait covers exactly the tasks that OpenMP specifies, and its thread runs only tasks that must
 * finish before the wait can end. Any other task might need a lock that the waiting one holds. */
#pragma once

#include "dependences.h"
#include "task_icvs.h"
#include "task_scheduler.h"
#include "team_member.h"

#include <stdlib.h>

#define FAST_PATH static inline __attribute__((always_inline))

/* The longest pause between two attempts to take a task. */
#define MAX_BACKOFF (100 * MICROSECOND)

enum task_ownership { TASK_FINISHED, TASK_OWNED, TASK_DISOWNED };

struct omp_task {
    struct prony_task link; /* first, so that task_of() is a cast */
    task_body *body;
    void *data;
    uint64_t number;                 /* among its thread's spawns */
    const struct task_frame *parent; /* only for comparison, since it may have ended */
    struct task_thread *creator;
    struct task_group *group;
    struct dependence_node *node;
    const struct task_wait *_Atomic awaited_by;
    struct task_worker *_Atomic thief;
    atomic_uint state;
    bool is_final;
    uint8_t size_class; /* TASK_SIZE_CLASSES if it is not reused */
    struct task_icvs icvs;
    alignas(16) char storage[];
};

struct task_group {
    atomic_uint unfinished; /* disowned tasks, and threads that hold tasks left by those they ran */
    struct task_group *outer; /* NULL for the team's own group, which barriers wait for */
    struct task_worker *waiter;
    uint64_t mark, first_dependent; /* the counts of spawns and of dependent tasks at its start */
};

/* A wait in progress. It covers the tasks that point to it, and all those of `group`. */
struct task_wait {
    const struct task_group *group;
    const struct omp_task *suspends; /* the task from the deque that cannot finish before it ends */
};

struct task_team {
    struct prony_tasks pool;
    struct worker_group workers;
    struct worker_group *by_distance;
    struct task_thread *threads;
    const struct omp_runtime *runtime;
    const struct packing *packing;
    bool is_passive, swaps_icvs;

    /* Its count includes 1 until all threads have arrived at the barrier. */
    CACHE_ALIGNED struct task_group group;
    atomic_uint arrived;
    void *broadcast;

    /* For find_work(), a barrier is a task. Two are used in turn. */
    unsigned turn;
    CACHE_ALIGNED struct prony_task barriers[2];
};

static inline struct omp_task *task_of(const struct prony_task *link)
{
    return (struct omp_task *)link;
}

/* `icvs` is NULL for a task that runs where it is created. */
FAST_PATH void run_body(struct task_thread *self, task_body *body, void *data, bool is_final,
                        struct task_group *group, const struct task_icvs *icvs)
{
    struct task_frame frame = {self->worker->stack.spawned, is_final, group};
    struct task_frame *outer = self->frame;
    member_count_step(self->member);
    self->frame = &frame;
    if (__builtin_expect(self->swaps_icvs, false))
        icvs_call_with(self->team->runtime, icvs, body, data);
    else
        body(data);
    self->frame = outer;
    if (frame.dependences)
        dependences_close(frame.dependences);
}

/* For a task that this thread has removed from its stack. */
FAST_PATH void free_task(struct task_thread *self, struct omp_task *task)
{
    self->pending--;
    if (task->size_class == TASK_SIZE_CLASSES) {
        free(task);
    } else {
        task->link.older = self->spare[task->size_class];
        self->spare[task->size_class] = &task->link;
    }
}

/* task_spawn.c: queues a task whose dependences are met. */
task_visitor task_release;

/* task_wait.c */

/* Disowns the newest task on this thread's stack. */
void task_disown(struct task_thread *self);

/* Runs a task that was taken from the deque during `wait`. */
void task_run_taken(struct task_thread *self, struct omp_task *task, const struct task_wait *wait);

/* Runs the tasks that `wait` needs until the count is 0. `thief` is a thread that is likely to have
 * some, or NULL. */
void task_help_until(struct task_thread *self, const struct task_wait *wait,
                     const atomic_uint *unfinished, struct task_worker *_Atomic const *thief);

/* task_team.c */

/* Takes 1 from the group's count, and ends its wait at 0. */
void task_group_release(struct task_team *team, struct task_group *group);

/* How long an idle thread spins before it sleeps. */
int64_t task_spin_time(const struct task_team *team);

/* After prepare_to_sleep(): sleeps briefly, unless the wait is over or the thread is woken. */
void task_nap(struct task_worker *worker, bool is_over);

static inline bool has_stack_to_spare(const struct task_thread *self)
{
    return (uintptr_t)__builtin_frame_address(0) >= self->worker->help_stack_limit;
}

static inline int64_t next_backoff(int64_t ns)
{
    return ns < MAX_BACKOFF / 2 ? 2 * ns + MICROSECOND : MAX_BACKOFF;
}
