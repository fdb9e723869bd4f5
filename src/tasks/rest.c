#include "tasks/rest.h"

#include "base/futex.h"

void announce_rest(struct worker *self, enum rest rest)
{
    if (rest == IDLE)
        self->pool->sleepers++;
    self->rest = rest;
}

/* Whoever ends a rest does its counting, so a worker that is slow to wake is not woken twice. */
static bool mark_awake(struct worker *worker)
{
    uint32_t rest = worker->rest == AWAKE ? AWAKE : atomic_exchange(&worker->rest, AWAKE);
    if (rest == IDLE)
        worker->pool->sleepers--;
    return rest != AWAKE;
}

void end_rest(struct worker *self, enum rest rest, bool sleep)
{
    while (sleep && self->rest == rest)
        futex_wait(&self->rest, rest, NO_DEADLINE);
    mark_awake(self);
}

void wake(struct worker *worker)
{
    if (mark_awake(worker))
        futex_wake(&worker->rest);
}

void wake_all(struct prony_tasks *pool)
{
    for (unsigned i = 0; i < pool->worker_count; i++)
        wake(&pool->workers[i]);
}

static bool lacks_seekers(const struct prony_tasks *pool)
{
    unsigned sleepers = pool->sleepers;
    return sleepers > 0 && pool->queued + sleepers > pool->hungry;
}

void rouse_for_queued(const struct worker *self)
{
    const struct prony_tasks *pool = self->pool;
    for (unsigned i = 0; i < pool->group_count; i++) {
        const struct group *group = self->group->by_distance[i];
        for (size_t member = 0; member < group->member_count; member++) {
            if (!lacks_seekers(pool))
                return;
            if (group->members[member]->rest == IDLE)
                wake(group->members[member]);
        }
    }
}
