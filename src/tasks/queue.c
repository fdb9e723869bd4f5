#include "tasks/queue.h"

#include "tasks/rest.h"

#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Sharing walks the whole private stack, so it takes at least this part of it. */
enum { SHARED_PART = 8 };

/* What a queue is refilled to: one may be gone before its owner next looks up. */
enum { STOCK = 2 };

/* Two queues are locked while a batch moves. */
enum { LARGEST_BATCH = 256 };

static void link_after(struct group *group, struct prony_task *before, struct prony_task *task)
{
    task->before = before;
    task->after = before ? before->after : group->oldest;
    *(task->after ? &task->after->before : &group->newest) = task;
    *(before ? &before->after : &group->oldest) = task;
    __atomic_store_n(&task->queue, group, __ATOMIC_RELAXED);
}

static void cut_out(struct group *group, struct prony_task *task)
{
    *(task->before ? &task->before->after : &group->oldest) = task->after;
    *(task->after ? &task->after->before : &group->newest) = task->before;
    group->length--;
}

static struct prony_task *take(struct prony_tasks *pool, struct group *group,
                               struct prony_task *task)
{
    cut_out(group, task);
    __atomic_store_n(&task->queue, NULL, __ATOMIC_RELAXED);
    pool->queued--;
    return task;
}

static size_t shortfall(size_t hungry, size_t queued)
{
    return hungry > queued ? hungry - queued : 0;
}

/* A group's own hungry may not go elsewhere, so what other groups have queued is no use to them. */
static size_t tasks_wanted(const struct worker *owner)
{
    if (owner->parked)
        return SIZE_MAX;
    size_t anywhere = shortfall(owner->pool->hungry, owner->pool->queued);
    size_t here = shortfall(owner->group->hungry, owner->group->length);
    return anywhere > here ? anywhere : here;
}

/* Moves the oldest private tasks to the queue. The group is locked, and the owner is either the
 * caller or bound to ask for that lock before it runs any of them. */
static size_t share_oldest(struct worker *owner, size_t wanted)
{
    struct prony_task *newest = PEEK(owner->stack.newest), *shared = owner->stack.shared;
    if (wanted == 0 || (shared && newest == shared->older)) /* caught halfway through a join */
        return 0;
    size_t held = 0;
    for (const struct prony_task *task = newest; task != shared; task = task->older)
        held++;
    size_t count = wanted > held / SHARED_PART ? wanted : held / SHARED_PART;
    if ((count = count < held ? count : held) == 0)
        return 0;

    struct group *group = owner->group;
    struct prony_task *task = newest, *before = group->newest;
    for (size_t left = held; left > count && task != shared; left--)
        task = task->older;
    __atomic_store_n(&owner->stack.shared, task, __ATOMIC_RELAXED);
    for (; task != shared; task = task->older) {
        __atomic_store_n(&task->spawner, owner, __ATOMIC_RELAXED);
        link_after(group, before, task);
    }
    owner->pool->queued += count;
    group->length += count;
    return count;
}

/* Only here is attention cleared, under the lock. It is cleared before the reasons for it are read,
 * and others state their reason before they set it, so no call is lost. */
static void share_and_unlock(struct worker *self)
{
    if (!PEEK(self->stack.attention)) {
        pthread_mutex_unlock(&self->group->lock);
        return;
    }
    POKE(self->stack.attention, 0);
    size_t wanted = tasks_wanted(self);
    size_t stock = atomic_exchange(&self->restocks, false) ? STOCK : 0;
    share_oldest(self, wanted ? wanted : shortfall(stock, self->group->length));
    pthread_mutex_unlock(&self->group->lock);
    rouse_for_queued(self);
    if (self->pool->sleepers > 0 || tasks_wanted(self) > 0)
        POKE(self->stack.attention, 1);
}

void share_tasks(struct worker *self)
{
    pthread_mutex_lock(&self->group->lock);
    share_and_unlock(self);
}

bool pop_task(struct worker *self, struct prony_task *task)
{
    struct prony_worker *stack = &self->stack;
    pthread_mutex_lock(&self->group->lock);
    bool parked = self->parked, ours = true;
    if (parked) {
        POKE(stack->attention, 1);
        share_oldest(self, SIZE_MAX);
    }
    __atomic_store_n(&stack->newest, task->older, __ATOMIC_RELEASE);
    if (stack->shared == task) {
        __atomic_store_n(&stack->shared, task->older, __ATOMIC_RELAXED);
        if ((ours = !parked && PEEK(task->queue) == self->group))
            take(self->pool, self->group, task);
    }
    share_and_unlock(self);
    return ours;
}

bool is_queued(const struct prony_task *task)
{
    return PEEK(task->queue) != NULL;
}

bool reclaim_task(struct prony_tasks *pool, struct prony_task *task)
{
    bool taken = false;
    for (struct group *group; !taken && (group = PEEK(task->queue));) {
        pthread_mutex_lock(&group->lock);
        if ((taken = PEEK(task->queue) == group))
            take(pool, group, task);
        pthread_mutex_unlock(&group->lock);
    }
    return taken;
}

static bool holds_tasks(const struct worker *worker)
{
    return PEEK(worker->stack.newest) != PEEK(worker->stack.shared);
}

static bool is_dry(const struct group *group)
{
    for (size_t i = 0; i < group->member_count; i++)
        if (holds_tasks(group->members[i]))
            return false;
    return group->length == 0;
}

/* The older half: one task to run now, and the rest for the thief's group. */
static struct prony_task *steal_from(struct worker *self, struct group *victim)
{
    struct group *own = self->group;
    struct prony_task *task = NULL;
    pthread_mutex_lock(own < victim ? &own->lock : &victim->lock);
    pthread_mutex_lock(own < victim ? &victim->lock : &own->lock);
    if (victim->oldest && is_dry(own)) {
        size_t half = (victim->length + 1) / 2, count = half < LARGEST_BATCH ? half : LARGEST_BATCH;
        if (self->pool->on_steal)
            self->pool->on_steal(self, victim);
        task = take(self->pool, victim, victim->oldest);
        for (struct prony_task *next; own->length < count - 1 && (next = victim->oldest);) {
            cut_out(victim, next);
            link_after(own, own->newest, next);
            own->length++;
        }
        own->steals++;
        own->stolen += count;
    }
    pthread_mutex_unlock(&victim->lock);
    pthread_mutex_unlock(&own->lock);
    return task;
}

static struct prony_task *steal(struct worker *self)
{
    struct group *own = self->group;
    if (own->has_thief || !is_dry(own) || atomic_exchange(&own->has_thief, true))
        return NULL;
    struct prony_task *task = NULL;
    for (unsigned i = 1; !task && i < self->pool->group_count; i++)
        if (own->by_distance[i]->length > 0)
            task = steal_from(self, own->by_distance[i]);
    own->has_thief = false;
    return task;
}

struct prony_task *find_task(struct worker *self)
{
    struct group *group = self->group;
    if (group->length == 0)
        return self->pool->group_count > 1 && self->pool->queued > 0 ? steal(self) : NULL;
    pthread_mutex_lock(&group->lock);
    struct prony_task *task = group->newest ? take(self->pool, group, group->newest) : NULL;
    pthread_mutex_unlock(&group->lock);
    return task;
}

void ask_for_tasks(struct worker *self)
{
    struct prony_tasks *pool = self->pool;
    for (struct worker *other = pool->workers; other < pool->workers + pool->worker_count; other++)
        if (other != self && !PEEK(other->stack.attention))
            POKE(other->stack.attention, 1);
}

void ask_to_restock(struct worker *spawner)
{
    if (spawner->group->length < STOCK) {
        spawner->restocks = true;
        POKE(spawner->stack.attention, 1);
    }
}

/* After the barrier, either we see that the owner has popped a task, or the owner sees the call for
 * attention and comes for the lock. */
static bool share_for(struct worker *owner)
{
    pthread_mutex_lock(&owner->group->lock);
    POKE(owner->stack.attention, 1);
    size_t wanted = tasks_wanted(owner);
    bool shared = holds_tasks(owner) &&
                  syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0) == 0 &&
                  share_oldest(owner, wanted ? wanted : 1) > 0;
    pthread_mutex_unlock(&owner->group->lock);
    return shared;
}

bool force_sharing(struct worker *self)
{
    for (unsigned i = 0; self->pool->can_fence_others && i < self->pool->group_count; i++) {
        const struct group *group = self->group->by_distance[i];
        for (size_t member = 0; member < group->member_count; member++)
            if (holds_tasks(group->members[member]) && share_for(group->members[member]))
                return true;
    }
    return false;
}
