/* A team's life cycle and its barriers. */
#include "base/futex.h"
#include "task.h"
#include "task_support.h"
#include "tasks/search.h"
#include "tasks/sleep.h"

#include <string.h>

/* As in libgomp, so that a program that needs some tasks to be deferred still works. */
enum { MAX_PENDING_PER_THREAD = 64 };

/* About libgomp's default. */
#define UNTHROTTLED_SPIN_TIME (3 * MILLISECOND)
#define NAP_TIME              MILLISECOND

/* Stealing a shorter task costs more than it gains, so the thief then pauses before the next. */
#define WORTHWHILE_TASK (2 * MICROSECOND)

int64_t task_spin_time(const struct task_team *team)
{
    const struct packing *packing = team->packing;
    bool shares_cpus = packing->limit > 0 || team->pool.worker_count > packing->cpu_count;
    return shares_cpus || team->is_passive ? 0 : UNTHROTTLED_SPIN_TIME;
}

void task_nap(struct task_worker *worker, bool is_over)
{
    int error = errno;
    if (!is_over)
        futex_wait(&worker->sleep_state, BLOCKED, monotonic_ns() + NAP_TIME);
    finish_sleep(worker, BLOCKED, false);
    errno = error;
}

static void complete_barrier(struct task_team *team)
{
    struct prony_task *barrier = &team->barriers[team->turn];
    team->group.unfinished = 1;
    team->arrived = 0;
    team->turn = !team->turn;
    STORE_SEQ_CST(team->barriers[team->turn].spawner, team);
    STORE_SEQ_CST(barrier->spawner, NULL);
    wake_all_workers(&team->pool);
}

void task_group_release(struct task_team *team, struct task_group *group)
{
    struct task_worker *waiter = group->waiter; /* which frees the group once the count is 0 */
    if (--group->unfinished > 0)
        return;
    if (waiter)
        wake_worker(waiter);
    else
        complete_barrier(team);
}

/* The governor parks the threads beyond its limit: they start no more tasks, and sleep. */
static bool is_parked(const struct task_thread *self)
{
    unsigned limit = self->team->packing->limit;
    return limit > 0 && self->worker->index >= limit;
}

static struct prony_task *next_task(struct task_thread *self, const struct prony_task *barrier)
{
    int error = errno;
    struct prony_task *task = find_work(self->worker, barrier, task_spin_time(self->team));
    errno = error;
    return task;
}

static void run_tasks_until(struct task_thread *self, const struct task_wait *wait,
                            const struct prony_task *barrier)
{
    struct task_worker *worker = self->worker;
    for (int64_t backoff_ns = 0; !is_done(worker, barrier);) {
        struct prony_task *task;
        if (is_parked(self)) {
            prepare_to_sleep(worker, BLOCKED);
            task_nap(worker, is_done(worker, barrier));
        } else if ((task = next_task(self, barrier))) {
            bool is_stolen = task_of(task)->creator != self;
            int64_t start_ns = monotonic_ns();
            task_run_taken(self, task_of(task), wait);
            int64_t end_ns = monotonic_ns();
            backoff_ns =
                is_stolen && end_ns - start_ns < WORTHWHILE_TASK ? next_backoff(backoff_ns) : 0;
            while (backoff_ns && !is_done(worker, barrier) && monotonic_ns() < end_ns + backoff_ns)
                cpu_relax();
        }
    }
}

/* The thread's own tasks go through the deque too, so that they start in the order of their
 * creation, as in libgomp. The team's count omits those of a task group around the barrier. */
void task_barrier(struct task_thread *self)
{
    struct task_team *team = self->team;
    struct task_wait wait = {.group = &team->group};
    while (self->worker->stack.newest)
        task_disown(self);
    for (struct task_group *group = self->frame->group; group->outer; group = group->outer)
        task_help_until(self, &wait, &group->unfinished, NULL);

    const struct prony_task *barrier = &team->barriers[team->turn];
    if (++team->arrived == (unsigned)team->runtime->omp_get_num_threads())
        task_group_release(team, &team->group);
    member_set_working(self->member, false);
    run_tasks_until(self, &wait, barrier);
}

void *task_barrier_broadcast(struct task_thread *self, void *data)
{
    struct task_team *team = self->team;
    if (data)
        team->broadcast = data;
    task_barrier(self);
    team->runtime->GOMP_barrier();
    member_count_barrier(self->member);
    return team->broadcast;
}

struct task_thread *task_team_enter(struct task_team *team, struct team_member *member)
{
    int error = errno;
    unsigned index = (unsigned)team->runtime->omp_get_thread_num();
    struct task_thread *self = &team->threads[index];
    /* libgomp defers one more than its limit, and the newest shared task is freed late. */
    size_t max_pending = (size_t)MAX_PENDING_PER_THREAD * team->pool.worker_count + 2;
    *self = (struct task_thread){.worker = &team->pool.workers[index],
                                 .frame = &self->implicit,
                                 .member = member,
                                 .max_pending = max_pending,
                                 .swaps_icvs = team->swaps_icvs,
                                 .team = team,
                                 .implicit.group = &team->group};
    self->worker->help_stack_limit = thread_help_stack_limit();
    errno = error;
    return self;
}

void task_team_leave(struct task_thread *self)
{
    task_barrier(self);
    if (self->implicit.dependences)
        dependences_close(self->implicit.dependences);
    for (size_t i = 0; i < TASK_SIZE_CLASSES; i++)
        for (struct prony_task *task; (task = self->spare[i]); free(task))
            self->spare[i] = task->older;
}

struct task_team *task_team_new(const struct omp_runtime *runtime, const struct packing *packing,
                                unsigned max_threads)
{
    const char *wait_policy = getenv("OMP_WAIT_POLICY");
    size_t each =
        sizeof(struct task_worker) + sizeof(struct task_thread) + alignof(struct task_team);
    struct task_team *team =
        aligned_alloc(alignof(struct task_team), sizeof *team + max_threads * each);
    if (!team)
        fatal_error("out of memory");
    struct task_worker *workers = (struct task_worker *)(team + 1);
    struct task_thread *threads = (struct task_thread *)(workers + max_threads);
    *team = (struct task_team){
        .pool = {.workers = workers,
                 .groups = &team->workers,
                 .worker_count = max_threads,
                 .group_count = 1,
                 .has_membarrier = true,
                 .takes_oldest = true},
        .workers = {.lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP,
                    .members = (struct task_worker **)(threads + max_threads),
                    .member_count = max_threads,
                    .by_distance = &team->by_distance},
        .by_distance = &team->workers,
        .threads = threads,
        .runtime = runtime,
        .packing = packing,
        .is_passive = wait_policy && strcasecmp(wait_policy, "passive") == 0,
        .swaps_icvs = may_change_task_icvs(),
        .group.unfinished = 1,
        .barriers[0].spawner = team,
    };
    for (unsigned i = 0; i < max_threads; i++) {
        workers[i] = (struct task_worker){.pool = &team->pool, .group = &team->workers, .index = i};
        team->workers.members[i] = &workers[i];
    }
    return team;
}

void task_team_free(struct task_team *team)
{
    free(team);
}
