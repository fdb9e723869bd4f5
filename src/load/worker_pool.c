#include "load/worker_pool.h"

#include "base/text.h"
#include "base/thread.h"
#include "load/registry.h"
#include "load/working_set.h"
#include "machine/cgroup.h"
#include "machine/cpu_list.h"

#include <stdlib.h>
#include <string.h>

enum pool_stage { WAITING, RUNNING, STOPPED };

/* Prevents false sharing, also between adjacent cache lines that are prefetched as a pair. */
enum { ISOLATION_BYTES = 128 };

static void *alloc_isolated(size_t bytes)
{
    bytes = (bytes / ISOLATION_BYTES + 1) * ISOLATION_BYTES;
    void *memory = aligned_alloc(ISOLATION_BYTES, bytes);
    return memory ? memset(memory, 0, bytes) : NULL;
}

static void count_down(atomic_uint *word)
{
    if (--*word == 0)
        futex_wake(word);
}

static bool await_zero(atomic_uint *word, int64_t deadline_ns)
{
    for (unsigned left; (left = *word) != 0; futex_wait(word, left, deadline_ns))
        if (monotonic_ns() >= deadline_ns)
            return false;
    return true;
}

/* A plug-in cannot set an error message, so its errno is described instead. */
static int fail_trigger(const struct trigger_instance *instance, int status)
{
    bool has_message = instance->event < BUILT_IN_EVENTS;
    return fail(status, "%s: %s", instance->trigger->name,
                has_message ? error_text() : strerror(-status));
}

int trigger_instance_fire(struct trigger_instance *instance, uint64_t count)
{
    int64_t fired = instance->trigger->fire(instance->state, count);
    if (fired < 0)
        return fail_trigger(instance, (int)fired);
    atomic_fetch_add_explicit(&instance->fired, (uint64_t)fired, memory_order_relaxed);
    return 0;
}

static int open_triggers(struct load_worker *worker)
{
    const struct worker_pool_config *config = &worker->pool->config;
    int status = pin_thread(worker->cpu);
    if (status < 0)
        return as_failure(error_set_system(status, "cannot run on CPU %u", worker->cpu));
    if (!(worker->instances = alloc_isolated(config->trigger_count * sizeof *worker->instances)))
        return fail_no_memory();

    /* Large buffers come first, since filling them would evict the small ones from the caches. */
    for (size_t i = config->trigger_count; i-- > 0;) {
        struct trigger_instance *instance = &worker->instances[i];
        instance->event = config->triggers[i].event;
        instance->trigger = prony_trigger_at(instance->event);
        instance->setup = config->triggers[i].setup;
        if (!(instance->state = alloc_isolated(instance->trigger->state_size)))
            return fail_no_memory();
        if (instance->trigger->open &&
            (status = instance->trigger->open(instance->state, &instance->setup)) < 0)
            return fail_trigger(instance, status);
    }
    return 0;
}

static void close_triggers(struct load_worker *worker)
{
    for (size_t i = 0; worker->instances && i < worker->pool->config.trigger_count; i++) {
        struct trigger_instance *instance = &worker->instances[i];
        if (instance->state && instance->trigger->close)
            instance->trigger->close(instance->state);
        free(instance->state);
    }
    free(worker->instances);
}

static void *worker_main(void *argument)
{
    struct load_worker *worker = argument;
    struct worker_pool *pool = worker->pool;
    int status = open_triggers(worker);
    if (status < 0 || (status = pool->config.work(worker, pool->config.context)) < 0) {
        worker->status = status;
        text_copy(worker->error, sizeof worker->error, error_text());
        worker_pool_stop(pool);
    }
    if (!worker->is_ready)
        count_down(&pool->unready);
    count_down(&pool->unfinished);
    return NULL;
}

static int size_buffers(struct worker_pool_config *config, const struct machine *machine,
                        const struct worker_placement *placement)
{
    double total = 0;
    bool streams = false;
    for (size_t i = 0; i < config->trigger_count; i++)
        streams |= prony_trigger_at(config->triggers[i].event)->reach == PRONY_IN_MEMORY;
    for (struct trigger_config *entry = config->triggers;
         entry < config->triggers + config->trigger_count; entry++) {
        const struct prony_trigger *trigger = prony_trigger_at(entry->event);
        size_t *bytes = &entry->setup.working_set;
        if (trigger->reach != PRONY_NO_BUFFER && *bytes == 0 &&
            working_set_for(machine, placement, config->workers, trigger->reach, streams, bytes) <
                0)
            return fail(-ENOTSUP, "%s: %s", trigger->name, error_text());
        total += (double)*bytes * (double)config->workers;
    }
    if (total > 0 && total > usable_memory() / 2)
        return fail(-ENOMEM,
                    "the workers' buffers would take %.0f MiB, over half of the memory, which is "
                    "%.0f MiB here",
                    total / 0x1p20, usable_memory() / 0x1p20);
    return 0;
}

static int start_threads(struct worker_pool *pool, const struct worker_placement *placement)
{
    for (; pool->count < pool->config.workers; pool->count++) {
        struct load_worker *worker = &pool->workers[pool->count];
        worker->pool = pool;
        worker->index = pool->count;
        worker->cpu = placement->cpus[pool->count % placement->count]->id;
        int status = thread_start(&worker->thread, 0, worker_main, worker);
        if (status < 0)
            return as_failure(error_set_system(status, "cannot start worker %zu", pool->count + 1));
    }
    return 0;
}

int worker_pool_open(struct worker_pool *pool, const struct machine *machine,
                     const struct worker_placement *placement,
                     const struct worker_pool_config *config)
{
    *pool = (struct worker_pool){.config = *config};
    pool->unready = pool->unfinished = (unsigned)config->workers;
    int status = size_buffers(&pool->config, machine, placement);
    if (status < 0)
        return status;
    if (!(pool->workers = calloc(config->workers, sizeof *pool->workers)))
        return fail_no_memory();
    if ((status = start_threads(pool, placement)) < 0)
        return status;

    await_zero(&pool->unready, NO_DEADLINE);
    return pool->stage == STOPPED ? worker_pool_finish(pool, NO_DEADLINE) : 0;
}

void worker_pool_close(struct worker_pool *pool)
{
    worker_pool_stop(pool);
    for (size_t i = 0; i < pool->count; i++) {
        pthread_join(pool->workers[i].thread, NULL);
        close_triggers(&pool->workers[i]);
    }
    free(pool->workers);
    pool->workers = NULL;
    pool->count = 0;
}

void worker_pool_start(struct worker_pool *pool)
{
    pool->start_ns = monotonic_ns();
    atomic_compare_exchange_strong(&pool->stage, &(unsigned){WAITING}, RUNNING);
    futex_wake(&pool->stage);
}

void worker_pool_stop(struct worker_pool *pool)
{
    int saved = errno;
    pool->stage = STOPPED;
    futex_wake(&pool->stage);
    errno = saved;
}

bool worker_pool_is_running(const struct worker_pool *pool)
{
    return pool->stage == RUNNING;
}

bool worker_pool_await_start(struct load_worker *worker)
{
    struct worker_pool *pool = worker->pool;
    worker->is_ready = true;
    count_down(&pool->unready);
    while (pool->stage == WAITING)
        futex_wait(&pool->stage, WAITING, NO_DEADLINE);
    return worker_pool_is_running(pool);
}

bool worker_pool_sleep(struct worker_pool *pool, int64_t until_ns)
{
    while (worker_pool_is_running(pool) && monotonic_ns() < until_ns)
        futex_wait(&pool->stage, RUNNING, until_ns);
    return worker_pool_is_running(pool);
}

int worker_pool_finish(struct worker_pool *pool, int64_t deadline_ns)
{
    if (!await_zero(&pool->unfinished, deadline_ns)) {
        worker_pool_stop(pool);
        await_zero(&pool->unfinished, NO_DEADLINE);
    }
    for (size_t i = 0; i < pool->count; i++)
        if (pool->workers[i].status < 0)
            return fail(pool->workers[i].status, "%s", pool->workers[i].error);
    return 0;
}
