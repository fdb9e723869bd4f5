#include "load/calibration.h"

#include "base/text.h"
#include "load/calibration_cache.h"
#include "load/event_counters.h"
#include "load/registry.h"

#include <math.h>
#include <string.h>
#include <sys/resource.h>

/* About 40 of the scheduler ticks at which the kernel samples user and system time. */
#define CALIBRATION_TIME (160 * MILLISECOND)

struct trigger_config replay_trigger_config(size_t event)
{
    /* A real program's loads overlap, so a pointer chase could not keep up with it. */
    bool chases = event >= PRONY_L2_HITS && event <= PRONY_L3_MISSES;

    /* Naming a choice stops mem-read from picking a variant other than the calibrated one. */
    return (struct trigger_config){
        event,
        {.pattern = chases ? "random" : NULL, .cache = event == PRONY_MEM_READ ? "use" : NULL}};
}

struct trigger_config probed_trigger_config(size_t event)
{
    if (event == PRONY_L3_HITS || event == PRONY_L3_MISSES)
        return (struct trigger_config){event, {.pattern = "chase"}};
    return event == PRONY_MEM_WRITE ? (struct trigger_config){event, {.cache = "use"}}
                                    : replay_trigger_config(event);
}

static int run_calibration(struct load_worker *worker, void *context)
{
    (void)context;
    int status = 0;
    bool started = worker_pool_await_start(worker);
    int64_t start_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID), spent_ns = 0;
    for (uint64_t batch = 1; started && status == 0 && spent_ns < CALIBRATION_TIME;) {
        status = trigger_instance_fire(worker->instances, batch);
        int64_t batch_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID) - start_ns - spent_ns;
        batch <<= batch_ns < WORK_SLICE && batch < UINT32_MAX;
        spent_ns += batch_ns;
    }
    return status;
}

static int open_single_worker(struct worker_pool *pool, struct trigger_config trigger,
                              const struct machine *machine,
                              const struct worker_placement *placement)
{
    struct worker_pool_config config = {
        .workers = 1,
        .trigger_count = 1,
        .triggers = {trigger},
        .work = run_calibration,
    };
    config.triggers[0].setup.working_set = 0; /* a cached result must not depend on it */
    return worker_pool_open(pool, machine, placement, &config);
}

static int measure(struct calibration *calibration, struct event_counters *counters,
                   struct worker_pool *pool)
{
    double before[PRONY_MAX_EVENTS];
    event_counters_read(counters);
    memcpy(before, counters->totals, sizeof before);
    int64_t start_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    worker_pool_start(pool);
    int status = worker_pool_finish(pool, NO_DEADLINE);
    event_counters_read(counters);

    const struct trigger_instance *instance = pool->workers[0].instances;
    double fired = (double)instance->fired;
    if (status < 0 || fired == 0)
        return status < 0 ? status : fail(-EIO, "%s causes no events", instance->trigger->name);
    calibration->cost_ns = (double)(clock_ns(CLOCK_PROCESS_CPUTIME_ID) - start_ns) / fired;
    for (size_t event = 0; event < BUILT_IN_EVENTS; event++)
        calibration->effects[event] = fmax(0, counters->totals[event] - before[event]) / fired;
    return 0;
}

static json_t *calibration_to_json(const struct calibration *calibration)
{
    json_t *entry = json_pack("{sf}", "cost_ns", calibration->cost_ns);
    for (size_t event = 0; event < BUILT_IN_EVENTS; event++)
        if (calibration->measured & EVENT_BIT(event))
            json_object_set_new(entry, prony_trigger_at(event)->name,
                                json_real(calibration->effects[event]));
    return entry;
}

/* A cached entry is usable if it has every effect that can be counted now. */
static bool read_cached(struct calibration *calibration, const struct machine *machine,
                        const char *name)
{
    json_t *entry = calibration_cache_get(machine, name);
    calibration->cost_ns = json_number_value(json_object_get(entry, "cost_ns"));
    bool is_usable = calibration->cost_ns > 0;
    for (size_t event = 0; event < BUILT_IN_EVENTS; event++) {
        const json_t *effect = json_object_get(entry, prony_trigger_at(event)->name);
        calibration->effects[event] = fmax(0, json_number_value(effect));
        is_usable &= json_is_number(effect) || !(calibration->measured & EVENT_BIT(event));
    }
    json_decref(entry);
    return is_usable;
}

int calibration_measure(struct calibration *calibration, struct trigger_config config,
                        const struct machine *machine, const struct worker_placement *placement)
{
    struct event_counters counters;
    *calibration = (struct calibration){0};
    event_counters_open(&counters, machine, RUSAGE_SELF, UINT64_MAX);
    for (size_t other = 0; other < BUILT_IN_EVENTS; other++)
        calibration->measured |= counters.counted_by[other] ? EVENT_BIT(other) : 0;

    /* A plug-in may have been rebuilt, so it is measured each time. */
    char name[64];
    const char *choice = config.setup.pattern ? config.setup.pattern : config.setup.cache;
    text_format(name, sizeof name, choice ? "%s %s" : "%s", prony_trigger_at(config.event)->name,
                choice);
    bool is_cached = config.event < BUILT_IN_EVENTS;
    int status = 0;
    if (!is_cached || !read_cached(calibration, machine, name)) {
        struct worker_pool pool;
        if ((status = open_single_worker(&pool, config, machine, placement)) == 0 &&
            (status = measure(calibration, &counters, &pool)) == 0 && is_cached)
            calibration_cache_put(machine, name, calibration_to_json(calibration));
        worker_pool_close(&pool);
    }
    event_counters_close(&counters);
    return status;
}

void calibration_complete(struct calibration *calibration, const struct trigger_instance *instance)
{
    for (size_t event = 0; event < PRONY_MAX_EVENTS; event++)
        if (!(calibration->measured & EVENT_BIT(event)))
            calibration->effects[event] =
                event == instance->event ? 1 : instance->setup.effects[event];
}

int calibration_run(struct calibration *calibration, size_t event, const struct machine *machine,
                    const struct worker_placement *placement)
{
    struct worker_pool pool = {0};
    struct trigger_config config = replay_trigger_config(event);
    int status = calibration_measure(calibration, config, machine, placement);
    if (status == 0 && (status = open_single_worker(&pool, config, machine, placement)) == 0)
        calibration_complete(calibration, pool.workers[0].instances);
    worker_pool_close(&pool);
    return status;
}
