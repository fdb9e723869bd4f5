#include "tasks/work_stealing.h"

#include "tasks/sleep.h"

#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Sharing walks the whole private stack, so it moves at least 1/N of it to amortise the cost. */
enum { MIN_SHARE_DIVISOR = 8 };

/* A deque is refilled to this length, since one task may be taken before the owner next checks. */
enum { REFILL_LENGTH = 2 };

/* Bounds the time for which a steal holds two locks. */
enum { MAX_STEAL_BATCH = 256 };

static void link_after(struct worker_group *group, struct prony_task *before,
                       struct prony_task *task)
{
    task->before = before;
    task->after = before ? before->after : group->oldest;
    *(task->after ? &task->after->before : &group->newest) = task;
    *(before ? &before->after : &group->oldest) = task;
    __atomic_store_n(&task->queue, group, __ATOMIC_RELAXED);
}

static void unlink_task(struct worker_group *group, struct prony_task *task)
{
    *(task->before ? &task->before->after : &group->oldest) = task->after;
    *(task->after ? &task->after->before : &group->newest) = task->before;
    group->length--;
}

static struct prony_task *take(struct prony_tasks *pool, struct worker_group *group,
                               struct prony_task *task)
{
    unlink_task(group, task);
    __atomic_store_n(&task->queue, NULL, __ATOMIC_RELAXED);
    pool->queued--;
    return task;
}

static size_t shortfall(size_t searching, size_t queued)
{
    return searching > queued ? searching - queued : 0;
}

/* A group's searching workers may be unable to steal, so other groups' tasks do not count for
 * them. */
static size_t tasks_wanted(const struct task_worker *owner)
{
    if (owner->parked)
        return SIZE_MAX;
    size_t anywhere = shortfall(owner->pool->searching, owner->pool->queued);
    size_t here = shortfall(owner->group->searching, owner->group->length);
    return anywhere > here ? anywhere : here;
}

/* Moves the oldest private tasks to the deque. The group is locked, and the owner is either the
 * caller or will take that lock before it runs any of them. */
static size_t share_oldest(struct task_worker *owner, size_t wanted)
{
    struct prony_task *newest = LOAD_SEQ_CST(owner->stack.newest), *shared = owner->stack.shared;
    if (wanted == 0 || (shared && newest == shared->older)) /* the owner is in mid-join */
        return 0;
    size_t held = 0;
    for (const struct prony_task *task = newest; task != shared; task = task->older)
        held++;
    size_t count = wanted > held / MIN_SHARE_DIVISOR ? wanted : held / MIN_SHARE_DIVISOR;
    if ((count = count < held ? count : held) == 0)
        return 0;

    struct worker_group *group = owner->group;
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

/* The attention flag is cleared only here, under the lock, and before the requests are read. Other
 * workers record their request before they set the flag, so no request is lost. */
static void share_and_unlock(struct task_worker *self)
{
    if (!LOAD_SEQ_CST(self->stack.attention)) {
        pthread_mutex_unlock(&self->group->lock);
        return;
    }
    STORE_SEQ_CST(self->stack.attention, 0);
    size_t wanted = tasks_wanted(self);
    size_t refill = atomic_exchange(&self->refill_requested, false) ? REFILL_LENGTH : 0;
    share_oldest(self, wanted ? wanted : shortfall(refill, self->group->length));
    pthread_mutex_unlock(&self->group->lock);
    wake_for_queued_tasks(self);
    if (self->pool->sleepers > 0 || tasks_wanted(self) > 0)
        STORE_SEQ_CST(self->stack.attention, 1);
}

void share_tasks(struct task_worker *self)
{
    pthread_mutex_lock(&self->group->lock);
    share_and_unlock(self);
}

static bool pop_or_abandon(struct task_worker *self, struct prony_task *task, bool abandons)
{
    struct prony_worker *stack = &self->stack;
    pthread_mutex_lock(&self->group->lock);
    bool ours = true;
    abandons |= self->parked;
    if (abandons) {
        STORE_SEQ_CST(stack->attention, 1);
        share_oldest(self, SIZE_MAX);
    }
    __atomic_store_n(&stack->newest, task->older, __ATOMIC_RELEASE);
    if (stack->shared == task) {
        __atomic_store_n(&stack->shared, task->older, __ATOMIC_RELAXED);
        if ((ours = !abandons && LOAD_SEQ_CST(task->queue) == self->group))
            take(self->pool, self->group, task);
    }
    share_and_unlock(self);
    return ours;
}

bool pop_task(struct task_worker *self, struct prony_task *task)
{
    return pop_or_abandon(self, task, false);
}

void abandon_task(struct task_worker *self, struct prony_task *task)
{
    pop_or_abandon(self, task, true);
}

bool is_queued(const struct prony_task *task)
{
    return LOAD_SEQ_CST(task->queue) != NULL;
}

bool reclaim_task(struct prony_tasks *pool, struct prony_task *task)
{
    bool taken = false;
    for (struct worker_group *group; !taken && (group = LOAD_SEQ_CST(task->queue));) {
        pthread_mutex_lock(&group->lock);
        if ((taken = LOAD_SEQ_CST(task->queue) == group))
            take(pool, group, task);
        pthread_mutex_unlock(&group->lock);
    }
    return taken;
}

bool has_private_tasks(const struct task_worker *worker)
{
    return LOAD_SEQ_CST(worker->stack.newest) != LOAD_SEQ_CST(worker->stack.shared);
}

static bool is_out_of_work(const struct worker_group *group)
{
    for (size_t i = 0; i < group->member_count; i++)
        if (has_private_tasks(group->members[i]))
            return false;
    return group->length == 0;
}

/* Steals the older half of a deque: one task to run now, and the rest for the thief's group. */
static struct prony_task *steal_from(struct task_worker *self, struct worker_group *victim)
{
    struct worker_group *own = self->group;
    struct prony_task *task = NULL;
    pthread_mutex_lock(own < victim ? &own->lock : &victim->lock);
    pthread_mutex_lock(own < victim ? &victim->lock : &own->lock);
    if (victim->oldest && is_out_of_work(own)) {
        size_t half = (victim->length + 1) / 2,
               count = half < MAX_STEAL_BATCH ? half : MAX_STEAL_BATCH;
        if (self->pool->on_steal)
            self->pool->on_steal(self, victim);
        task = take(self->pool, victim, victim->oldest);
        for (struct prony_task *next; own->length < count - 1 && (next = victim->oldest);) {
            unlink_task(victim, next);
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

static struct prony_task *steal(struct task_worker *self)
{
    struct worker_group *own = self->group;
    if (own->has_thief || !is_out_of_work(own) || atomic_exchange(&own->has_thief, true))
        return NULL;
    struct prony_task *task = NULL;
    for (unsigned i = 1; !task && i < self->pool->group_count; i++)
        if (own->by_distance[i]->length > 0)
            task = steal_from(self, own->by_distance[i]);
    own->has_thief = false;
    return task;
}

struct prony_task *find_task(struct task_worker *self)
{
    struct worker_group *group = self->group;
    if (group->length == 0)
        return self->pool->group_count > 1 && self->pool->queued > 0 ? steal(self) : NULL;
    pthread_mutex_lock(&group->lock);
    struct prony_task *task = self->pool->takes_oldest ? group->oldest : group->newest;
    if (task)
        take(self->pool, group, task);
    pthread_mutex_unlock(&group->lock);
    return task;
}

struct prony_task *find_matching_task(struct task_worker *self, task_filter *matches,
                                      const void *context)
{
    struct worker_group *group = self->group;
    if (group->length == 0)
        return NULL;
    pthread_mutex_lock(&group->lock);
    struct prony_task *task = group->oldest;
    while (task && !matches(task, context))
        task = task->after;
    if (task)
        take(self->pool, group, task);
    pthread_mutex_unlock(&group->lock);
    return task;
}

void request_tasks(struct task_worker *self)
{
    struct prony_tasks *pool = self->pool;
    for (struct task_worker *other = pool->workers; other < pool->workers + pool->worker_count;
         other++)
        if (other != self && !LOAD_SEQ_CST(other->stack.attention))
            STORE_SEQ_CST(other->stack.attention, 1);
}

void request_refill(struct task_worker *spawner)
{
    if (spawner->group->length < REFILL_LENGTH) {
        spawner->refill_requested = true;
        STORE_SEQ_CST(spawner->stack.attention, 1);
    }
}

bool enable_forced_sharing(void)
{
    return syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0) == 0;
}

/* After membarrier(), either this thread sees that the owner has popped a task, or the owner sees
 * the attention flag and takes the lock. */
bool share_on_behalf_of(struct task_worker *owner)
{
    pthread_mutex_lock(&owner->group->lock);
    STORE_SEQ_CST(owner->stack.attention, 1);
    size_t wanted = tasks_wanted(owner);
    bool shared = has_private_tasks(owner) &&
                  syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0) == 0 &&
                  share_oldest(owner, wanted ? wanted : 1) > 0;
    pthread_mutex_unlock(&owner->group->lock);
    return shared;
}

bool force_sharing(struct task_worker *self)
{
    for (unsigned i = 0; self->pool->has_membarrier && i < self->pool->group_count; i++) {
        const struct worker_group *group = self->group->by_distance[i];
        for (size_t member = 0; member < group->member_count; member++)
            if (has_private_tasks(group->members[member]) &&
                share_on_behalf_of(group->members[member]))
                return true;
    }
    return false;
}
