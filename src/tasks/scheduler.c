/* The scheduling loop of a worker that has no task of its own to run. */
#include "tasks/pool.h"

#include "tasks/search.h"
#include "tasks/sleep.h"
#include "tasks/work_stealing.h"
#include "tasks/worker_limiter.h"

/* A parked worker leaves even its own task to the others, unless one of them is stack-limited. */
static bool must_reclaim(const struct task_worker *self, const struct prony_task *awaited)
{
    return awaited && self->pool->stack_limited > 0 && is_queued(awaited);
}

static bool stays_parked(const struct task_worker *self, const struct prony_task *awaited)
{
    return self->parked && !is_done(self, awaited) && !must_reclaim(self, awaited);
}

static void wait_while_parked(struct task_worker *self, struct prony_task *awaited)
{
    while (limiter_slows(self->pool->limiter, self->index) && stays_parked(self, awaited))
        cpu_relax();
    prepare_to_sleep(self, BLOCKED);
    finish_sleep(self, BLOCKED, stays_parked(self, awaited));
    if (must_reclaim(self, awaited) && reclaim_task(self->pool, awaited))
        run_shared(self, awaited);
}

static void wait_without_helping(struct task_worker *self, struct prony_task *awaited)
{
    if (reclaim_task(self->pool, awaited)) {
        run_shared(self, awaited);
        return;
    }
    if (self->pool->stack_limited++ == 0)
        wake_all_workers(self->pool);
    while (!is_done(self, awaited)) {
        prepare_to_sleep(self, BLOCKED);
        finish_sleep(self, BLOCKED, !is_done(self, awaited));
    }
    self->pool->stack_limited--;
}

void work_until(struct task_worker *self, struct prony_task *awaited)
{
    bool too_deep = awaited && (uintptr_t)__builtin_frame_address(0) < self->help_stack_limit;
    for (struct prony_task *task; !is_done(self, awaited);) {
        if (self->parked)
            wait_while_parked(self, awaited);
        else if (too_deep)
            wait_without_helping(self, awaited);
        else if ((task = find_work(self, awaited, SPIN_TIME)))
            run_shared(self, task);
    }
}

void prony_task_attend_v1(struct prony_worker *worker)
{
    struct task_worker *self = worker_of(worker);
    if (self->in_serial_phase)
        limiter_begin_tasks(self);
    share_tasks(self);
}

static void join_newest(struct task_worker *self)
{
    struct prony_task *task = self->stack.newest;
    if (pop_task(self, task))
        task->function(&self->stack, task->argument);
    else
        work_until(self, task);
}

/* Joins any newer tasks first. A task whose `older` points to itself has been joined. */
void prony_task_wait_v1(struct prony_worker *worker, struct prony_task *task)
{
    for (struct prony_task *newest; task->older != task && (newest = worker->newest);) {
        join_newest(worker_of(worker));
        newest->older = newest;
    }
}
