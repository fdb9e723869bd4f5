/* Creates, runs and destroys a pool of workers. */
#include "tasks/pool.h"

#include "base/array.h"
#include "base/error.h"
#include "base/sized_options.h"
#include "machine/cpu_list.h"
#include "tasks/governor.h"
#include "tasks/placement.h"
#include "tasks/search.h"
#include "tasks/sleep.h"
#include "tasks/work_stealing.h"
#include "tasks/worker_limiter.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Address space only, until it is used. */
enum { STACK_SIZE = 64 << 20 };

static _Thread_local struct task_worker *current_worker;

static void *allocate_aligned(size_t count, size_t size)
{
    void *memory = aligned_alloc(alignof(struct task_worker), count * size);
    return memory ? memset(memory, 0, count * size) : NULL;
}

static struct worker_group *group_for(struct prony_tasks *pool, const struct cpu *cpu)
{
    for (struct worker_group *group = pool->groups; group < pool->groups + pool->group_count;
         group++)
        if (share_a_cache(group->members[0]->cpu, cpu))
            return group;

    struct worker_group *group = &pool->groups[pool->group_count++];
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_ADAPTIVE_NP);
    pthread_mutex_init(&group->lock, &attributes);
    pthread_mutexattr_destroy(&attributes);
    return group;
}

static int form_groups(struct prony_tasks *pool, const unsigned *cpus)
{
    for (unsigned i = 0; i < pool->worker_count; i++) {
        struct task_worker *worker = &pool->workers[i];
        worker->pool = pool;
        worker->index = i;
        worker->cpu = machine_cpu(&pool->machine, cpus[i]);
        worker->group = group_for(pool, worker->cpu);
        struct task_worker **member = APPEND(worker->group->members, worker->group->member_count);
        if (!member)
            return fail_no_memory();
        *member = worker;
    }
    return 0;
}

/* Groups at equal distance are in rotated order, so that thieves start on different victims. */
static int order_by_distance(struct prony_tasks *pool, unsigned index)
{
    struct worker_group *own = &pool->groups[index];
    unsigned *distances = calloc(pool->group_count, sizeof *distances);
    own->by_distance = calloc(pool->group_count, sizeof *own->by_distance);
    for (unsigned i = 0; distances && own->by_distance && i < pool->group_count; i++) {
        struct worker_group *other = &pool->groups[(index + i) % pool->group_count];
        unsigned distance = i ? cpu_distance(own->members[0]->cpu, other->members[0]->cpu) : 0;
        unsigned at = i;
        for (; at > 0 && distances[at - 1] > distance; at--) {
            distances[at] = distances[at - 1];
            own->by_distance[at] = own->by_distance[at - 1];
        }
        distances[at] = distance;
        own->by_distance[at] = other;
    }
    int status = distances && own->by_distance ? 0 : fail_no_memory();
    free(distances);
    return status;
}

static int configure_pool(struct prony_tasks *pool, const struct prony_tasks_options *given)
{
    struct prony_tasks_options options;
    struct prony_governor_options governor;
    int status;
    if ((status = sized_options_copy(&options, sizeof options, given)) < 0 ||
        (status = sized_options_copy(&governor, sizeof governor, options.governor)) < 0)
        return status;
    if (options.workers > MAX_GOVERNED_WORKERS)
        return fail(-EINVAL, "a pool has at most %d workers", MAX_GOVERNED_WORKERS);

    unsigned count = options.workers ? (unsigned)options.workers : usable_cpu_count(&pool->machine);
    unsigned *cpus = calloc(count, sizeof *cpus);
    pool->worker_count = count;
    pool->pins = governor.flags & PRONY_GOVERNOR_DUTY_CYCLE;
    pool->workers = allocate_aligned(count, sizeof *pool->workers);
    pool->groups = allocate_aligned(count, sizeof *pool->groups);
    status = cpus && pool->workers && pool->groups ? place_workers(&pool->machine, count, cpus)
                                                   : fail_no_memory();
    if (status == 0)
        status = form_groups(pool, cpus);
    for (unsigned i = 0; status == 0 && i < pool->group_count; i++)
        status = order_by_distance(pool, i);
    if (status == 0)
        status = limiter_open(pool, cpus, options.governor);
    free(cpus);
    return status;
}

int pool_build(struct machine *machine, const struct prony_tasks_options *options,
               struct prony_tasks **result)
{
    struct prony_tasks *pool = allocate_aligned(1, sizeof *pool);
    if (!pool) {
        machine_close(machine);
        return fail_no_memory();
    }
    pool->machine = *machine;
    pthread_mutex_init(&pool->run_lock, NULL);
    pool->has_membarrier = enable_forced_sharing();
    int status = configure_pool(pool, options);
    if (status < 0)
        prony_tasks_close(pool);
    else
        *result = pool;
    return status;
}

/* With a single L3 cache, placement is left to the kernel. */
static bool binds_threads(const struct prony_tasks *pool)
{
    return pool->pins || pool->group_count > 1;
}

static void attach_thread(struct task_worker *self)
{
    current_worker = self;
    self->help_stack_limit = thread_help_stack_limit();
    if (binds_threads(self->pool))
        bind_thread(&self->pool->machine, self->cpu, self->pool->pins);
}

static void *run_worker(void *self)
{
    pthread_setname_np(pthread_self(), "prony-worker");
    attach_thread(self);
    work_until(self, NULL);
    return NULL;
}

int pool_start(struct prony_tasks *pool)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    int error = 0;
    for (unsigned i = 1; !error && i < pool->worker_count; i++) {
        error =
            pthread_create(&pool->workers[i].thread, &attributes, run_worker, &pool->workers[i]);
        pool->threads_started += !error;
    }
    pthread_attr_destroy(&attributes);
    return error ? as_failure(error_set_system(-error, "cannot start worker %u of %u",
                                               pool->threads_started + 1, pool->worker_count))
                 : 0;
}

int prony_tasks_open(const struct prony_tasks_options *options, struct prony_tasks **result)
{
    struct machine machine;
    struct prony_tasks *pool;
    int status;
    if ((status = machine_open(&machine)) < 0 ||
        (status = pool_build(&machine, options, &pool)) < 0)
        return status;
    if ((status = pool_start(pool)) < 0)
        prony_tasks_close(pool);
    else
        *result = pool;
    return status;
}

void prony_tasks_close(struct prony_tasks *pool)
{
    if (!pool)
        return;
    pool->stopping = true;
    for (unsigned i = 1; i <= pool->threads_started; i++)
        wake_worker(&pool->workers[i]);
    for (unsigned i = 1; i <= pool->threads_started; i++)
        pthread_join(pool->workers[i].thread, NULL);
    limiter_close(pool->limiter);
    for (unsigned i = 0; i < pool->group_count; i++) {
        pthread_mutex_destroy(&pool->groups[i].lock);
        free(pool->groups[i].members);
        free(pool->groups[i].by_distance);
    }
    pthread_mutex_destroy(&pool->run_lock);
    machine_close(&pool->machine);
    free(pool->groups);
    free(pool->workers);
    free(pool);
}

void prony_tasks_run(struct prony_tasks *pool, prony_task_function *function, void *argument)
{
    struct task_worker *outer = current_worker, *self = &pool->workers[0];
    if (outer && outer->pool == pool) {
        function(&outer->stack, argument);
        return;
    }

    cpu_set_t affinity[MAX_CPUS / CPU_SETSIZE];
    bool restores = binds_threads(pool) && sched_getaffinity(0, sizeof affinity, affinity) == 0;
    pthread_mutex_lock(&pool->run_lock);
    attach_thread(self);
    limiter_begin_run(self, (uintptr_t)function);
    function(&self->stack, argument);
    limiter_end_run(self);
    pthread_mutex_unlock(&pool->run_lock);
    current_worker = outer;
    if (restores)
        sched_setaffinity(0, sizeof affinity, affinity);
}

void prony_tasks_limit(struct prony_tasks *pool, unsigned workers)
{
    limiter_set_limit(pool->limiter, workers);
}

int prony_tasks_report(struct prony_tasks *pool, struct prony_tasks_statistics *statistics)
{
    int status = sized_check(statistics);
    if (status < 0)
        return status;

    struct prony_tasks_statistics totals = {
        .size = statistics->size,
        .workers = pool->worker_count,
        .groups = pool->group_count,
        .parked_s = limiter_parked_s(pool->limiter),
    };
    for (unsigned i = 0; i < pool->worker_count; i++) {
        totals.spawned += LOAD_SEQ_CST(pool->workers[i].stack.spawned);
        totals.shared += pool->workers[i].helped;
    }
    for (unsigned i = 0; i < pool->group_count; i++) {
        totals.steals += pool->groups[i].steals;
        totals.stolen += pool->groups[i].stolen;
    }
    memcpy(statistics, &totals, totals.size < sizeof totals ? totals.size : sizeof totals);
    return 0;
}
