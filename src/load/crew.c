#include "load/crew.h"

#include "base/text.h"
#include "load/registry.h"
#include "load/working_set.h"
#include "machine/cgroup.h"
#include "machine/cpu_list.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

enum stage { WAITING, RUNNING, STOPPED };

/* So that no two workers write to one cache line, or to a pair that is fetched together. */
enum { APART = 128 };

static void *zeroes_apart(size_t bytes)
{
    bytes = (bytes / APART + 1) * APART;
    void *memory = aligned_alloc(APART, bytes);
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

/* A plug-in cannot leave a message of its own. */
static int blame(const struct armed *armed, int status)
{
    bool explained = armed->event < BUILT_IN_EVENTS;
    return fail(status, "%s: %s", armed->trigger->name,
                explained ? error_text() : strerror(-status));
}

int armed_fire(struct armed *armed, uint64_t count)
{
    int64_t fired = armed->trigger->fire(armed->state, count);
    if (fired < 0)
        return blame(armed, (int)fired);
    atomic_fetch_add_explicit(&armed->fired, (uint64_t)fired, memory_order_relaxed);
    return 0;
}

static int arm(struct worker *worker)
{
    const struct crew_plan *plan = &worker->crew->plan;
    int status = pin_thread(worker->cpu);
    if (status < 0)
        return as_failure(error_set_system(status, "cannot run on CPU %u", worker->cpu));
    if (!(worker->armed = zeroes_apart(plan->trigger_count * sizeof *worker->armed)))
        return fail_no_memory();

    /* The large buffers come first: filling them would drive the small ones out of the caches. */
    for (size_t i = plan->trigger_count; i-- > 0;) {
        struct armed *armed = &worker->armed[i];
        armed->event = plan->triggers[i].event;
        armed->trigger = prony_trigger_at(armed->event);
        armed->setup = plan->triggers[i].setup;
        if (!(armed->state = zeroes_apart(armed->trigger->state_size)))
            return fail_no_memory();
        armed->is_open = true;
        if (armed->trigger->open &&
            (status = armed->trigger->open(armed->state, &armed->setup)) < 0)
            return blame(armed, status);
    }
    return 0;
}

static void disarm(struct worker *worker)
{
    for (size_t i = 0; worker->armed && i < worker->crew->plan.trigger_count; i++) {
        struct armed *armed = &worker->armed[i];
        if (armed->is_open && armed->trigger->close)
            armed->trigger->close(armed->state);
        free(armed->state);
    }
    free(worker->armed);
}

static void *worker_main(void *argument)
{
    struct worker *worker = argument;
    struct crew *crew = worker->crew;
    int status = arm(worker);
    if (status < 0 || (status = crew->plan.work(worker, crew->plan.context)) < 0) {
        worker->status = status;
        text_copy(worker->error, sizeof worker->error, error_text());
        crew_stop(crew);
    }
    if (!worker->is_ready)
        count_down(&crew->unready);
    count_down(&crew->unfinished);
    return NULL;
}

static int first_failure(const struct crew *crew)
{
    for (const struct worker *worker = crew->workers; worker < crew->workers + crew->count;
         worker++)
        if (worker->status < 0)
            return fail(worker->status, "%s", worker->error);
    return 0;
}

static int size_buffers(struct crew_plan *plan, const struct machine *machine,
                        const struct placement *placement)
{
    double total = 0;
    bool streams = false;
    for (size_t i = 0; i < plan->trigger_count; i++)
        streams |= prony_trigger_at(plan->triggers[i].event)->reach == PRONY_IN_MEMORY;
    for (struct loadout *own = plan->triggers; own < plan->triggers + plan->trigger_count; own++) {
        const struct prony_trigger *trigger = prony_trigger_at(own->event);
        size_t *bytes = &own->setup.working_set;
        if (trigger->reach != PRONY_NO_BUFFER && *bytes == 0 &&
            working_set_for(machine, placement, plan->workers, trigger->reach, streams, bytes) < 0)
            return fail(-ENOTSUP, "%s: %s", trigger->name, error_text());
        total += (double)*bytes * (double)plan->workers;
    }
    if (total > 0 && total > usable_memory() / 2)
        return fail(-ENOMEM,
                    "the workers' buffers would take %.0f MiB, over half of the memory, which is "
                    "%.0f MiB here",
                    total / 0x1p20, usable_memory() / 0x1p20);
    return 0;
}

static int start_threads(struct crew *crew, const struct placement *placement)
{
    sigset_t all, old;
    int status = 0;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &old);
    while (crew->count < crew->plan.workers && status == 0) {
        struct worker *worker = &crew->workers[crew->count];
        worker->crew = crew;
        worker->index = crew->count;
        worker->cpu = placement->cpus[crew->count % placement->count]->id;
        if ((errno = pthread_create(&worker->thread, NULL, worker_main, worker)) != 0)
            status = fail_errno("cannot start worker %zu", crew->count + 1);
        else
            crew->count++;
    }
    pthread_sigmask(SIG_SETMASK, &old, NULL);
    return status;
}

int crew_open(struct crew *crew, const struct machine *machine, const struct placement *placement,
              const struct crew_plan *plan)
{
    *crew = (struct crew){.plan = *plan};
    crew->unready = crew->unfinished = (unsigned)plan->workers;
    int status = size_buffers(&crew->plan, machine, placement);
    if (status < 0)
        return status;
    if (!(crew->workers = calloc(plan->workers, sizeof *crew->workers)))
        return fail_no_memory();
    if ((status = start_threads(crew, placement)) < 0)
        return status;

    await_zero(&crew->unready, NO_DEADLINE);
    return crew->stage == STOPPED ? crew_finish(crew, NO_DEADLINE) : 0;
}

void crew_close(struct crew *crew)
{
    crew_stop(crew);
    for (size_t i = 0; i < crew->count; i++) {
        pthread_join(crew->workers[i].thread, NULL);
        disarm(&crew->workers[i]);
    }
    free(crew->workers);
    crew->workers = NULL;
    crew->count = 0;
}

void crew_start(struct crew *crew)
{
    crew->start_ns = monotonic_ns();
    atomic_compare_exchange_strong(&crew->stage, &(unsigned){WAITING}, RUNNING);
    futex_wake(&crew->stage);
}

void crew_stop(struct crew *crew)
{
    int saved = errno;
    crew->stage = STOPPED;
    futex_wake(&crew->stage);
    errno = saved;
}

bool crew_is_running(const struct crew *crew)
{
    return crew->stage == RUNNING;
}

bool crew_await_start(struct worker *worker)
{
    struct crew *crew = worker->crew;
    worker->is_ready = true;
    count_down(&crew->unready);
    while (crew->stage == WAITING)
        futex_wait(&crew->stage, WAITING, NO_DEADLINE);
    return crew_is_running(crew);
}

bool crew_sleep(struct crew *crew, int64_t until_ns)
{
    while (crew_is_running(crew) && monotonic_ns() < until_ns)
        futex_wait(&crew->stage, RUNNING, until_ns);
    return crew_is_running(crew);
}

int crew_finish(struct crew *crew, int64_t deadline_ns)
{
    if (!await_zero(&crew->unfinished, deadline_ns)) {
        crew_stop(crew);
        await_zero(&crew->unfinished, NO_DEADLINE);
    }
    return first_failure(crew);
}
