#include "task_team.h"

#include "base/futex.h"
#include "dependences.h"
#include "tasks/search.h"
#include "tasks/sleep.h"
#include "tasks/work_stealing.h"
#include "team_member.h"

#include <alloca.h>
#include <stdlib.h>
#include <string.h>

/* As in libgomp, so that a program that needs some tasks to be deferred still works. */
enum { MAX_PENDING_PER_THREAD = 64 };

/* Each size class is twice the one before. */
enum { SMALLEST_TASK_SIZE = 256 };

/* A task waits for its children after this many with dependences, which bounds their memory. */
enum { MAX_DEPENDENT_TASKS = 1 << 16 };

/* About libgomp's default. */
#define UNTHROTTLED_SPIN_TIME (3 * MILLISECOND)
#define NAP_TIME              MILLISECOND

/* Stealing a shorter task costs more than it gains, so the thief then pauses before the next. */
#define WORTHWHILE_TASK (2 * MICROSECOND)
#define MAX_BACKOFF     (100 * MICROSECOND)

#define FAST_PATH static inline __attribute__((always_inline))

struct omp_task {
    struct prony_task link; /* first, so that task_of() is a cast */
    task_body *body;
    void *data;
    struct task_thread *owner;
    uint64_t number;           /* among the owner's spawns */
    struct omp_task *ancestor; /* the owner's `stolen` at the spawn, which outlives this task */
    struct task_worker *_Atomic thief;
    struct dependence_node *node;
    bool is_final;
    unsigned size_class; /* TASK_SIZE_CLASSES if it is not reused */
    alignas(16) char storage[];
};

struct task_group {
    uint64_t mark;
    struct task_group *outer;
};

/* The tasks that a waiting thread may run. OpenMP allows only descendants of the waiting task,
 * since that may hold a lock or use thread-local data. A mark of 0 allows all. */
struct wait_scope {
    const struct task_thread *thread;
    uint64_t mark;
    uint64_t siblings; /* the tasks of the set with this ID are allowed too; 0 for none */
};

struct task_team {
    struct prony_tasks pool;
    struct worker_group group;
    struct worker_group *by_distance;
    struct padded_thread {
        CACHE_ALIGNED struct task_thread thread;
    } * threads;
    const struct omp_runtime *runtime;
    const struct packing *packing;
    bool is_passive;

    /* A barrier is a task that is done when all have arrived. Two are used in turn. */
    CACHE_ALIGNED atomic_uint arrived;
    unsigned turn;
    CACHE_ALIGNED struct prony_task barriers[2];
};

static struct omp_task *task_of(const struct prony_task *link)
{
    return (struct omp_task *)link;
}

static struct task_thread *thread_of(struct prony_worker *handle)
{
    struct task_worker *worker = worker_of(handle);
    return &((struct task_team *)worker->pool)->threads[worker->index].thread;
}

static void *align_up(void *address, size_t alignment)
{
    return (char *)address + (-(uintptr_t)address & (alignment - 1));
}

FAST_PATH void copy_data(void *to, const struct task_request *request)
{
    if (request->copy)
        request->copy(to, request->data);
    else if (request->size > 0)
        memcpy(to, request->data, request->size);
    if (request->prefix)
        memcpy(to, request->prefix, request->prefix_size);
}

FAST_PATH struct omp_task *new_task(struct task_thread *self, const struct task_request *request)
{
    size_t size = sizeof(struct omp_task) + request->size + request->alignment;
    size_t room = SMALLEST_TASK_SIZE;
    unsigned size_class = 0;
    for (; room < size && size_class < TASK_SIZE_CLASSES; room *= 2)
        size_class++;
    struct omp_task *task = size_class < TASK_SIZE_CLASSES ? self->spare[size_class] : NULL;
    if (task)
        self->spare[size_class] = task->ancestor;
    else
        task = allocate(room > size ? room : size);
    task->body = request->body;
    task->data = align_up(task->storage, request->alignment);
    task->node = NULL;
    task->is_final = request->is_final;
    task->size_class = size_class;
    atomic_store_explicit(&task->thief, NULL, memory_order_relaxed);
    copy_data(task->data, request);
    return task;
}

/* A task with dependences may be freed by another thread than made it, so it is not kept. */
FAST_PATH void free_task(struct task_thread *self, struct omp_task *task)
{
    self->pending--;
    if (task->size_class == TASK_SIZE_CLASSES || task->node) {
        free(task);
    } else {
        task->ancestor = self->spare[task->size_class];
        self->spare[task->size_class] = task;
    }
}

FAST_PATH void run_body(struct task_thread *self, task_body *body, void *data, bool is_final)
{
    struct task_frame frame = {.mark = self->worker->stack.spawned, .is_final = is_final};
    struct task_frame *outer = self->frame;
    member_count_step(self->member);
    self->frame = &frame;
    body(data);
    self->frame = outer;
    if (frame.dependences)
        dependences_close(frame.dependences);
}

static void run_stolen(struct prony_worker *worker, void *task);

FAST_PATH void push(struct task_thread *self, struct omp_task *task)
{
    task->owner = self;
    task->number = self->worker->stack.spawned + 1;
    task->ancestor = self->stolen;
    self->pending++;
    prony_task_spawn(&self->worker->stack, &task->link, run_stolen, task);
}

static void push_successor(void *thread, void *task)
{
    push(thread, task);
}

FAST_PATH void run_task(struct task_thread *self, const struct omp_task *task)
{
    run_body(self, task->body, task->data, task->is_final);
    if (task->node)
        dependences_finish(task->node, push_successor, self);
}

/* Joins the tasks that were spawned after `mark`. Those that they leave behind are joined by the
 * same loop, so a long chain of tasks needs no deep stack. */
FAST_PATH void join_after(struct task_thread *self, uint64_t mark, uint64_t siblings)
{
    struct prony_worker *stack = &self->worker->stack;
    struct wait_scope scope = {self, mark, siblings};
    for (struct omp_task *task; (task = task_of(stack->newest)) && task->number > mark;) {
        self->scope = &scope;
        if (prony_task_pop_or_wait_(stack, &task->link))
            run_task(self, task);
        free_task(self, task);
    }
}

static void run_stolen(struct prony_worker *worker, void *argument)
{
    struct task_thread *self = thread_of(worker);
    struct omp_task *task = argument, *outer = self->stolen;
    uint64_t siblings = task->node ? dependences_of(task->node) : 0;
    uint64_t mark = worker->spawned;
    task->thief = self->worker;
    self->stolen = task;
    run_task(self, task);
    join_after(self, mark, siblings);
    self->stolen = outer;
}

static bool is_in_scope(const struct prony_task *link, const void *context)
{
    const struct wait_scope *scope = context;
    const struct omp_task *task = task_of(link);
    if (scope->mark == 0 || (task->node && dependences_of(task->node) == scope->siblings))
        return true;
    while (task && !(task->owner == scope->thread && task->number > scope->mark))
        task = task->ancestor;
    return task != NULL;
}

static bool has_stack_to_spare(const struct task_thread *self)
{
    return (uintptr_t)__builtin_frame_address(0) >= self->worker->help_stack_limit;
}

static int64_t spin_time(const struct task_team *team)
{
    const struct packing *packing = team->packing;
    bool shares_cpus = packing->limit > 0 || team->pool.worker_count > packing->cpu_count;
    return shares_cpus || team->is_passive ? 0 : UNTHROTTLED_SPIN_TIME;
}

/* The end of `awaited` cuts the nap short. */
static void nap(struct task_worker *worker, const struct prony_task *awaited)
{
    prepare_to_sleep(worker, BLOCKED);
    if (!is_done(worker, awaited))
        futex_wait(&worker->sleep_state, BLOCKED, monotonic_ns() + NAP_TIME);
    finish_sleep(worker, BLOCKED, false);
}

/* Leapfrogging: the thief's private tasks descend from the awaited one, so they are in scope. */
static void wait_for_thief(struct task_thread *self, const struct omp_task *awaited)
{
    const struct wait_scope *scope = self->scope;
    struct task_worker *worker = self->worker;
    bool helps = has_stack_to_spare(self);
    for (int64_t idle_since_ns = monotonic_ns(); !is_done(worker, &awaited->link);) {
        struct prony_task *task = helps ? find_matching_task(worker, is_in_scope, scope) : NULL;
        struct task_worker *thief = awaited->thief;
        int64_t idle_ns = monotonic_ns() - idle_since_ns;
        if (task) {
            run_shared(worker, task);
            idle_since_ns = monotonic_ns();
        } else if (helps && thief && has_private_tasks(thief)) {
            if (idle_ns < REQUEST_TIMEOUT)
                request_refill(thief);
            else
                share_on_behalf_of(thief);
        } else if (idle_ns < spin_time(self->team)) {
            cpu_relax();
        } else {
            nap(worker, &awaited->link);
        }
    }
    member_report_steps(self->member); /* the host applies the policy even if it runs no tasks */
}

/* The slow paths of the inline spawn and join in prony/tasks.h. */

void prony_task_attend_v1(struct prony_worker *worker)
{
    share_tasks(worker_of(worker));
}

void prony_task_wait_v1(struct prony_worker *worker, struct prony_task *task)
{
    if (pop_task(worker_of(worker), task))
        run_task(thread_of(worker), task_of(task));
    else
        wait_for_thief(thread_of(worker), task_of(task));
}

void task_wait(struct task_thread *self)
{
    struct task_frame *frame = self->frame;
    join_after(self, frame->mark, 0);
    if (frame->dependences) {
        dependences_close(frame->dependences);
        frame->dependences = NULL;
    }
}

void task_run_undeferred(struct task_thread *self, const struct task_request *request,
                         void **depend)
{
    void *data = request->data;
    if (depend && self->frame->dependences)
        task_wait(self);
    if (request->copy || request->prefix) {
        data = align_up(alloca(request->size + request->alignment), request->alignment);
        copy_data(data, request);
    }
    run_body(self, request->body, data, request->is_final);
}

/* A thread that only creates tasks would otherwise keep every one that others have run. Other
 * threads read no link below the newest shared task. */
static void free_finished_tasks(struct task_thread *self)
{
    struct task_worker *worker = self->worker;
    pthread_mutex_lock(&worker->group->lock); /* another thread may still be sharing them */
    for (struct prony_task *newer = worker->stack.newest->older, *task;
         newer && (task = newer->older);) {
        if (is_done(worker, task)) {
            newer->older = task->older;
            free_task(self, task_of(task));
        } else {
            newer = task;
        }
    }
    pthread_mutex_unlock(&worker->group->lock);
}

static bool has_room(struct task_thread *self)
{
    struct task_worker *worker = self->worker;
    if (LOAD_SEQ_CST(worker->stack.attention))
        share_tasks(worker);
    if (worker->stack.newest && !has_private_tasks(worker) &&
        worker->group->length <= worker->pool->worker_count) {
        free_finished_tasks(self);
        return true;
    }
    return !has_stack_to_spare(self);
}

static void spawn_dependent(struct task_thread *self, const struct task_request *request,
                            void **depend)
{
    struct task_frame *frame = self->frame;
    if (depends_on_all_memory(depend)) {
        task_run_undeferred(self, request, depend);
        return;
    }
    if (frame->dependences && dependences_count(frame->dependences) >= MAX_DEPENDENT_TASKS)
        task_wait(self);
    if (!frame->dependences)
        frame->dependences = dependences_new();
    struct omp_task *task = new_task(self, request);
    if (dependences_add(frame->dependences, depend, task, &task->node))
        push(self, task);
}

void task_spawn(struct task_thread *self, const struct task_request *request, void **depend)
{
    if (depend)
        spawn_dependent(self, request, depend);
    else if (self->pending < self->max_pending || has_room(self))
        push(self, new_task(self, request));
    else
        task_run_undeferred(self, request, NULL);
}

void task_spawn_plain(struct task_thread *self, task_body *body, void *data, size_t size,
                      size_t alignment)
{
    if (self->pending < self->max_pending || has_room(self))
        push(self,
             new_task(self, &(struct task_request){
                                .body = body, .data = data, .size = size, .alignment = alignment}));
    else
        run_body(self, body, data, false);
}

void task_group_begin(struct task_thread *self)
{
    struct task_group *group = allocate(sizeof *group);
    *group = (struct task_group){self->worker->stack.spawned, self->frame->groups};
    self->frame->groups = group;
}

/* A task of the group may be held back by an older sibling, which then has to be joined too. */
void task_group_end(struct task_thread *self)
{
    struct task_group *group = self->frame->groups;
    self->frame->groups = group->outer;
    if (self->frame->dependences)
        task_wait(self);
    else
        join_after(self, group->mark, 0);
    free(group);
}

/* The governor parks the threads beyond its limit: they start no more tasks, and sleep. */
static bool is_parked(const struct task_thread *self)
{
    unsigned limit = self->team->packing->limit;
    return limit > 0 && self->worker->index >= limit;
}

/* Returns the next backoff time. */
static int64_t run_and_back_off(struct task_worker *worker, struct prony_task *task,
                                const struct prony_task *barrier, int64_t backoff_ns)
{
    int64_t start_ns = monotonic_ns();
    run_shared(worker, task);
    int64_t end_ns = monotonic_ns();
    if (end_ns - start_ns >= WORTHWHILE_TASK)
        return 0;
    while (!is_done(worker, barrier) && monotonic_ns() < end_ns + backoff_ns)
        cpu_relax();
    return backoff_ns < MAX_BACKOFF / 2 ? 2 * backoff_ns + MICROSECOND : MAX_BACKOFF;
}

void task_barrier(struct task_thread *self)
{
    struct task_team *team = self->team;
    struct task_worker *worker = self->worker;
    join_after(self, 0, 0);
    task_wait(self);

    struct prony_task *barrier = &team->barriers[team->turn], *task;
    if (++team->arrived == (unsigned)team->runtime->omp_get_num_threads()) {
        team->arrived = 0;
        team->turn = !team->turn;
        STORE_SEQ_CST(team->barriers[team->turn].spawner, team);
        STORE_SEQ_CST(barrier->spawner, NULL);
        wake_all_workers(&team->pool);
    }
    for (int64_t backoff_ns = 0; !is_done(worker, barrier);) {
        if (is_parked(self))
            nap(worker, barrier);
        else if ((task = find_work(worker, barrier, spin_time(team))))
            backoff_ns = run_and_back_off(worker, task, barrier, backoff_ns);
    }
}

struct task_thread *task_team_enter(struct task_team *team, struct team_member *member)
{
    int error = errno;
    unsigned index = (unsigned)team->runtime->omp_get_thread_num();
    struct task_thread *self = &team->threads[index].thread;
    *self = (struct task_thread){.worker = &team->pool.workers[index],
                                 .frame = &self->implicit,
                                 .member = member,
                                 .max_pending =
                                     (size_t)MAX_PENDING_PER_THREAD * team->pool.worker_count,
                                 .team = team,
                                 .implicit.mark = 1};
    self->worker->stack.spawned = 1; /* so that only a barrier has the mark 0 */
    self->worker->help_stack_limit = thread_help_stack_limit();
    errno = error;
    return self;
}

void task_team_leave(struct task_thread *self)
{
    task_barrier(self);
    for (size_t i = 0; i < TASK_SIZE_CLASSES; i++)
        for (struct omp_task *task; (task = self->spare[i]); free(task))
            self->spare[i] = task->ancestor;
}

struct task_team *task_team_new(const struct omp_runtime *runtime, const struct packing *packing,
                                unsigned max_threads)
{
    const char *wait_policy = getenv("OMP_WAIT_POLICY");
    size_t each =
        sizeof(struct task_worker) + sizeof(struct padded_thread) + alignof(struct task_team);
    struct task_team *team =
        aligned_alloc(alignof(struct task_team), sizeof *team + max_threads * each);
    if (!team)
        fatal_error("out of memory");
    struct task_worker *workers = (struct task_worker *)(team + 1);
    struct padded_thread *threads = (struct padded_thread *)(workers + max_threads);
    *team = (struct task_team){
        .pool = {.workers = workers,
                 .groups = &team->group,
                 .worker_count = max_threads,
                 .group_count = 1,
                 .has_membarrier = true},
        .group = {.lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP,
                  .members = (struct task_worker **)(threads + max_threads),
                  .member_count = max_threads,
                  .by_distance = &team->by_distance},
        .by_distance = &team->group,
        .threads = threads,
        .runtime = runtime,
        .packing = packing,
        .is_passive = wait_policy && strcasecmp(wait_policy, "passive") == 0,
        .barriers[0].spawner = team,
    };
    for (unsigned i = 0; i < max_threads; i++) {
        workers[i] = (struct task_worker){.pool = &team->pool, .group = &team->group, .index = i};
        team->group.members[i] = &workers[i];
    }
    return team;
}

void task_team_free(struct task_team *team)
{
    free(team);
}
