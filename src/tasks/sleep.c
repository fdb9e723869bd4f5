#include "tasks/sleep.h"

#include "base/futex.h"

void prepare_to_sleep(struct task_worker *self, enum sleep_state state)
{
    if (state == IDLE)
        self->pool->sleepers++;
    self->sleep_state = state;
}

/* The waker updates the sleeper count, so that a worker that is slow to wake is not woken twice. */
static bool mark_awake(struct task_worker *worker)
{
    uint32_t state =
        worker->sleep_state == AWAKE ? AWAKE : atomic_exchange(&worker->sleep_state, AWAKE);
    if (state == IDLE)
        worker->pool->sleepers--;
    return state != AWAKE;
}

void finish_sleep(struct task_worker *self, enum sleep_state state, bool sleep)
{
    while (sleep && self->sleep_state == state)
        futex_wait(&self->sleep_state, state, NO_DEADLINE);
    mark_awake(self);
}

void wake_worker(struct task_worker *worker)
{
    if (mark_awake(worker))
        futex_wake(&worker->sleep_state);
}

void wake_all_workers(struct prony_tasks *pool)
{
    for (unsigned i = 0; i < pool->worker_count; i++)
        wake_worker(&pool->workers[i]);
}

static bool needs_more_searchers(const struct prony_tasks *pool)
{
    unsigned sleepers = pool->sleepers;
    return sleepers > 0 && pool->queued + sleepers > pool->searching;
}

void wake_for_queued_tasks(const struct task_worker *self)
{
    const struct prony_tasks *pool = self->pool;
    for (unsigned i = 0; i < pool->group_count; i++) {
        const struct worker_group *group = self->group->by_distance[i];
        for (size_t member = 0; member < group->member_count; member++) {
            if (!needs_more_searchers(pool))
                return;
            if (group->members[member]->sleep_state == IDLE)
                wake_worker(group->members[member]);
        }
    }
}
