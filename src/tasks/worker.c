#include "tasks/worker.h"

#include "base/clock.h"
#include "tasks/pacing.h"
#include "tasks/queue.h"
#include "tasks/rest.h"

/* A busy worker gets this long to answer a call for tasks, before it is interrupted. */
#define PATIENCE (10 * MICROSECOND)

/* About what it costs to sleep and be woken, in a guest. */
#define SPIN_TIME (100 * MICROSECOND)

/* A shared task names its spawner until it is done. */
static bool is_over(const struct worker *self, const struct prony_task *awaited)
{
    return awaited ? !PEEK(awaited->spawner) : self->pool->stopping;
}

static void run_shared(struct worker *self, struct prony_task *task)
{
    struct worker *spawner = PEEK(task->spawner);
    if (spawner != self)
        ask_to_restock(spawner);
    rouse_for_queued(self);
    self->nesting++;
    task->function(&self->stack, task->argument);
    self->nesting--;
    count_up(&self->helped, spawner != self);
    POKE(task->spawner, NULL); /* the task may be gone after this */
    wake(spawner);
}

static bool keeps_hunting(const struct worker *self, const struct prony_task *awaited)
{
    return !is_over(self, awaited) && !self->parked;
}

static struct prony_task *spin_for_task(struct worker *self, const struct prony_task *awaited,
                                        int64_t ns)
{
    struct prony_task *task = NULL;
    for (int64_t end_ns = monotonic_ns() + ns;
         keeps_hunting(self, awaited) && !(task = find_task(self)) && monotonic_ns() < end_ns;) {
        ask_for_tasks(self);
        relax();
    }
    return task;
}

static struct prony_task *hunt(struct worker *self, const struct prony_task *awaited)
{
    struct prony_tasks *pool = self->pool;
    struct prony_task *task = find_task(self);
    if (task)
        return task;

    pool->hungry++;
    self->group->hungry++;
    while (!(task = spin_for_task(self, awaited, PATIENCE)) && keeps_hunting(self, awaited)) {
        if (force_sharing(self))
            continue;
        if ((task = spin_for_task(self, awaited, SPIN_TIME)))
            break;
        announce_rest(self, IDLE);
        ask_for_tasks(self);
        end_rest(self, IDLE,
                 keeps_hunting(self, awaited) && pool->queued == 0 && !force_sharing(self));
    }
    self->group->hungry--;
    pool->hungry--;
    if (!task) /* we may have been counted on for one */
        rouse_for_queued(self);
    return task;
}

/* A parked worker leaves even its own task to the others, unless one of them cannot help. */
static bool must_reclaim(const struct worker *self, const struct prony_task *awaited)
{
    return awaited && self->pool->stuck > 0 && is_queued(awaited);
}

static bool stays_parked(const struct worker *self, const struct prony_task *awaited)
{
    return self->parked && !is_over(self, awaited) && !must_reclaim(self, awaited);
}

static void sit_out(struct worker *self, struct prony_task *awaited)
{
    while (pacing_slows(self->pool->pacing, self->index) && stays_parked(self, awaited))
        relax();
    announce_rest(self, BLOCKED);
    end_rest(self, BLOCKED, stays_parked(self, awaited));
    if (must_reclaim(self, awaited) && reclaim_task(self->pool, awaited))
        run_shared(self, awaited);
}

static void wait_without_helping(struct worker *self, struct prony_task *awaited)
{
    if (reclaim_task(self->pool, awaited)) {
        run_shared(self, awaited);
        return;
    }
    if (self->pool->stuck++ == 0)
        wake_all(self->pool);
    while (!is_over(self, awaited)) {
        announce_rest(self, BLOCKED);
        end_rest(self, BLOCKED, !is_over(self, awaited));
    }
    self->pool->stuck--;
}

void work_until(struct worker *self, struct prony_task *awaited)
{
    bool too_deep = awaited && (uintptr_t)__builtin_frame_address(0) < self->help_floor;
    for (struct prony_task *task; !is_over(self, awaited);) {
        if (self->parked)
            sit_out(self, awaited);
        else if (too_deep)
            wait_without_helping(self, awaited);
        else if ((task = hunt(self, awaited)))
            run_shared(self, task);
    }
}

void prony_task_attend_v1(struct prony_worker *worker)
{
    struct worker *self = worker_of(worker);
    if (self->unpaced)
        pacing_begin_tasks(self);
    share_tasks(self);
}

static void join_newest(struct worker *self)
{
    struct prony_task *task = self->stack.newest;
    if (pop_task(self, task))
        task->function(&self->stack, task->argument);
    else
        work_until(self, task);
}

/* The newer tasks are joined first, and made their own elders to say so. */
void prony_task_wait_v1(struct prony_worker *worker, struct prony_task *task)
{
    for (struct prony_task *newest; task->older != task && (newest = worker->newest);) {
        join_newest(worker_of(worker));
        newest->older = newest;
    }
}
