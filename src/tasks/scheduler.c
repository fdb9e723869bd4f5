/* The scheduling loop of a worker that has no task of its own to run. */
#include "tasks/pool.h"

#include "base/clock.h"
#include "tasks/sleep.h"
#include "tasks/work_stealing.h"
#include "tasks/worker_limiter.h"

/* How long a busy worker has to answer a request for tasks before sharing is forced. */
#define REQUEST_TIMEOUT (10 * MICROSECOND)

/* About the cost of sleeping and being woken in a virtual machine. */
#define SPIN_TIME (100 * MICROSECOND)

static inline void cpu_relax(void)
{
#if defined(__x86_64__) || defined(__i386__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("isb");
#endif
}

/* A shared task's `spawner` is cleared when the task finishes. */
static bool is_done(const struct task_worker *self, const struct prony_task *awaited)
{
    return awaited ? !LOAD_SEQ_CST(awaited->spawner) : self->pool->stopping;
}

static void run_shared(struct task_worker *self, struct prony_task *task)
{
    struct task_worker *spawner = LOAD_SEQ_CST(task->spawner);
    if (spawner != self)
        request_refill(spawner);
    wake_for_queued_tasks(self);
    self->nesting++;
    task->function(&self->stack, task->argument);
    self->nesting--;
    counter_add(&self->helped, spawner != self);
    STORE_SEQ_CST(task->spawner, NULL); /* the task may be freed after this */
    wake_worker(spawner);
}

static bool keeps_searching(const struct task_worker *self, const struct prony_task *awaited)
{
    return !is_done(self, awaited) && !self->parked;
}

static struct prony_task *spin_for_task(struct task_worker *self, const struct prony_task *awaited,
                                        int64_t ns)
{
    struct prony_task *task = NULL;
    for (int64_t end_ns = monotonic_ns() + ns;
         keeps_searching(self, awaited) && !(task = find_task(self)) && monotonic_ns() < end_ns;) {
        request_tasks(self);
        cpu_relax();
    }
    return task;
}

static struct prony_task *find_work(struct task_worker *self, const struct prony_task *awaited)
{
    struct prony_tasks *pool = self->pool;
    struct prony_task *task = find_task(self);
    if (task)
        return task;

    pool->searching++;
    self->group->searching++;
    while (!(task = spin_for_task(self, awaited, REQUEST_TIMEOUT)) &&
           keeps_searching(self, awaited)) {
        if (force_sharing(self))
            continue;
        if ((task = spin_for_task(self, awaited, SPIN_TIME)))
            break;
        prepare_to_sleep(self, IDLE);
        request_tasks(self);
        finish_sleep(self, IDLE,
                     keeps_searching(self, awaited) && pool->queued == 0 && !force_sharing(self));
    }
    self->group->searching--;
    pool->searching--;
    if (!task) /* a queued task may have been left for this worker */
        wake_for_queued_tasks(self);
    return task;
}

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
        else if ((task = find_work(self, awaited)))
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
