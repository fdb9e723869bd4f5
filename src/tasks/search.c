#include "tasks/search.h"

#include "tasks/sleep.h"
#include "tasks/work_stealing.h"

/* A joining thread runs other workers' tasks only within the first 1/N of its stack. */
enum { HELPING_STACK_DIVISOR = 4 };

void run_shared(struct task_worker *self, struct prony_task *task)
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

struct prony_task *find_work(struct task_worker *self, const struct prony_task *awaited,
                             int64_t spin_ns)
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
        if ((task = spin_for_task(self, awaited, spin_ns)))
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

uintptr_t thread_help_stack_limit(void)
{
    static _Thread_local uintptr_t help_stack_limit;
    pthread_attr_t attributes;
    if (!help_stack_limit && pthread_getattr_np(pthread_self(), &attributes) == 0) {
        void *bottom;
        size_t size;
        pthread_attr_getstack(&attributes, &bottom, &size);
        pthread_attr_destroy(&attributes);
        help_stack_limit = (uintptr_t)bottom + size - size / HELPING_STACK_DIVISOR;
    }
    return help_stack_limit;
}
