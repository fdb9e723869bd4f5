/* The waits other than barriers, and the tasks that a thread runs while it waits. */
#include "task.h"
#include "tasks/search.h"
#include "tasks/sleep.h"
#include "tasks/work_stealing.h"

/* The newest task on the stack if it was spawned after `mark`, or else NULL. */
FAST_PATH struct omp_task *newest_after(const struct task_thread *self, uint64_t mark)
{
    struct omp_task *task = task_of(self->worker->stack.newest);
    return task && task->number > mark ? task : NULL;
}

/* Pops the newest task. Returns false if another thread has taken it. */
FAST_PATH bool pop(struct task_thread *self, struct omp_task *task)
{
    if (__builtin_expect(prony_task_pop_or_wait_(&self->worker->stack, &task->link), true))
        return true;
    return self->has_reclaimed;
}

/* The slow path of that inline pop. It leaves any waiting to the caller. */
void prony_task_wait_v1(struct prony_worker *handle, struct prony_task *task)
{
    task_of(task)->creator->has_reclaimed = pop_task(worker_of(handle), task);
}

FAST_PATH void run_task(struct task_thread *self, const struct omp_task *task)
{
    run_body(self, task->body, task->data, task->is_final, task->group, &task->icvs);
}

/* For a task that has left the stack, and that another thread runs or will run. */
static void hand_over(struct task_thread *self, struct omp_task *task)
{
    struct task_group *group = task->group;
    group->unfinished++;
    if (atomic_exchange(&task->state, TASK_DISOWNED) == TASK_FINISHED) {
        free_task(self, task);
        task_group_release(self->team, group);
    } else {
        self->pending--;
    }
}

void task_disown(struct task_thread *self)
{
    struct omp_task *task = task_of(self->worker->stack.newest);
    abandon_task(self->worker, &task->link);
    hand_over(self, task);
}

/* Empties the stack down to `mark` without waiting: runs the tasks of `group`, and disowns the
 * rest. The same loop runs the tasks that those leave, so a long chain needs no deep recursion. */
static void drain(struct task_thread *self, uint64_t mark, const struct task_group *group)
{
    for (struct omp_task *task; (task = newest_after(self, mark));) {
        if (task->group != group) {
            task_disown(self);
        } else if (pop(self, task)) {
            run_task(self, task);
            free_task(self, task);
        } else {
            hand_over(self, task);
        }
    }
}

static bool covers_group(const struct task_wait *wait, const struct task_group *group)
{
    while (wait->group && group && group != wait->group)
        group = group->outer;
    return wait->group && group;
}

static void finish_taken(struct task_thread *self, struct omp_task *task)
{
    struct task_thread *creator = task->creator;
    if (task->node)
        dependences_finish(task->node, task_release, self);
    if (atomic_exchange(&task->state, TASK_FINISHED) == TASK_DISOWNED) {
        task_group_release(self->team, task->group);
        free(task); /* a free list would grow without limit on a thread that creates no tasks */
    } else {
        creator->has_finished_tasks = true;
    }
    wake_worker(creator->worker);
}

/* At a barrier, the children that a task leaves go through the deque, to start in order. */
static bool runs_children_at_once(const struct task_thread *self, const struct task_wait *wait,
                                  const struct task_group *group)
{
    return wait->group != &self->team->group && covers_group(wait, group);
}

void task_run_taken(struct task_thread *self, struct omp_task *task, const struct task_wait *wait)
{
    const struct omp_task *outer = self->taken;
    struct task_group *group = task->group;
    uint64_t mark = self->worker->stack.spawned;
    if (task->creator != self)
        request_refill(task->creator->worker);
    wake_for_queued_tasks(self->worker);

    member_set_working(self->member, true);
    task->thief = self->worker;
    self->taken = task;
    run_task(self, task);
    self->taken = outer;

    group->unfinished++; /* for the children that it has left on the stack */
    finish_taken(self, task);
    drain(self, mark, runs_children_at_once(self, wait, group) ? group : NULL);
    task_group_release(self->team, group);
    member_set_working(self->member, false);
}

static bool is_covered(const struct prony_task *link, const void *wait)
{
    return task_of(link)->awaited_by == wait || covers_group(wait, task_of(link)->group);
}

/* Also follows the waits of other threads. None of them can end while the task is in the deque. */
static bool is_needed(const struct prony_task *link, const void *wait)
{
    for (const struct omp_task *task = task_of(link); task;) {
        const struct task_wait *other = task->awaited_by;
        if (other == wait)
            return true;
        task = other ? other->suspends : NULL;
    }
    return covers_group(wait, task_of(link)->group);
}

static struct task_worker *next_victim(struct task_thread *self)
{
    const struct prony_tasks *pool = &self->team->pool;
    for (unsigned i = 0; i < pool->worker_count; i++) {
        self->last_victim = (self->last_victim + 1) % pool->worker_count;
        struct task_worker *victim = &pool->workers[self->last_victim];
        if (victim != self->worker && has_private_tasks(victim))
            return victim;
    }
    return NULL;
}

static void ask_for_tasks(struct task_worker *victim, int64_t idle_ns)
{
    if (!victim || !has_private_tasks(victim))
        return;
    if (idle_ns < REQUEST_TIMEOUT)
        request_refill(victim);
    else
        share_on_behalf_of(victim);
}

/* The pauses keep a fruitless search from holding the deque's lock all the time. */
void task_help_until(struct task_thread *self, const struct task_wait *wait,
                     const atomic_uint *unfinished, struct task_worker *_Atomic const *thief)
{
    if (*unfinished == 0)
        return;
    task_filter *may_run = has_stack_to_spare(self) ? is_needed : is_covered;
    member_set_working(self->member, false);
    for (int64_t idle_since_ns = monotonic_ns(), pause_ns = 0; *unfinished > 0;) {
        struct prony_task *task = find_matching_task(self->worker, may_run, wait);
        if (task) {
            task_run_taken(self, task_of(task), wait);
            idle_since_ns = monotonic_ns();
            pause_ns = 0;
            continue;
        }
        int64_t now_ns = monotonic_ns(), idle_ns = now_ns - idle_since_ns;
        ask_for_tasks(thief ? *thief : next_victim(self), idle_ns);
        if (idle_ns < 2 * REQUEST_TIMEOUT + task_spin_time(self->team)) {
            pause_ns = next_backoff(pause_ns);
            while (*unfinished > 0 && monotonic_ns() < now_ns + pause_ns)
                cpu_relax();
        } else {
            prepare_to_sleep(self->worker, BLOCKED);
            task_nap(self->worker, *unfinished == 0);
        }
    }
    member_set_working(self->member, true);
    member_report_steps(self->member); /* the host applies the policy even if it runs no tasks */
}

/* Release: a thread that finds the task in the deque reads the wait. */
static void mark_awaited(void *wait, void *task)
{
    atomic_store_explicit(&((struct omp_task *)task)->awaited_by, wait, memory_order_release);
}

void task_wait_for_children(struct task_thread *self)
{
    const struct task_frame *frame = self->frame;
    struct task_wait wait = {.suspends = self->taken};
    const atomic_uint *dependent =
        frame->dependences ? dependences_await_from(frame->dependences, 0, mark_awaited, &wait)
                           : NULL;
    for (struct omp_task *task = task_of(self->worker->stack.newest);
         task && task->number > frame->mark; task = task_of(task->link.older))
        if (task->parent == frame)
            mark_awaited(&wait, task);

    for (struct omp_task *task; (task = newest_after(self, frame->mark));) {
        if (task->parent != frame) {
            task_disown(self);
            continue;
        }
        if (pop(self, task))
            run_task(self, task);
        else
            task_help_until(self, &wait, &task->state, &task->thief);
        free_task(self, task);
    }
    if (dependent)
        task_help_until(self, &wait, dependent, NULL);
}

void task_wait_for_dependences(struct task_thread *self, void **depend)
{
    struct dependences *graph = self->frame->dependences;
    struct task_wait wait = {.suspends = self->taken};
    if (graph)
        task_help_until(self, &wait,
                        dependences_await_conflicts(graph, depend, mark_awaited, &wait), NULL);
}

void task_group_begin(struct task_thread *self)
{
    struct task_frame *frame = self->frame;
    struct task_group *group = allocate(sizeof *group);
    *group = (struct task_group){
        .outer = frame->group,
        .waiter = self->worker,
        .mark = self->worker->stack.spawned,
        .first_dependent = frame->dependences ? dependences_added(frame->dependences) : 0};
    frame->group = group;
}

/* A task of the group may be held back by a sibling from before it, which is then needed too. */
void task_group_end(struct task_thread *self)
{
    struct task_frame *frame = self->frame;
    struct task_group *group = frame->group;
    struct task_wait wait = {group, self->taken};
    if (frame->dependences)
        dependences_await_from(frame->dependences, group->first_dependent, mark_awaited, &wait);
    for (struct omp_task *task = task_of(self->worker->stack.newest);
         task && task->number > group->mark; task = task_of(task->link.older))
        if (task->group == group)
            mark_awaited(&wait, task);

    drain(self, group->mark, group);
    task_help_until(self, &wait, &group->unfinished, NULL);
    frame->group = group->outer;
    free(group);
}
