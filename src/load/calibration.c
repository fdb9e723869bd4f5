#include "load/calibration.h"

#include "load/registry.h"
#include "load/store.h"
#include "load/witness.h"

#include <math.h>
#include <string.h>
#include <sys/resource.h>

/* Some 40 of the ticks by which the kernel tells user from system time. */
#define TRIAL (160 * MILLISECOND)

struct loadout mixing_loadout(size_t event)
{
    /* A real program's loads overlap, so a chase could not keep up with it. */
    bool chases = event >= PRONY_L2_HITS && event <= PRONY_L3_MISSES;
    return (struct loadout){event, {.pattern = chases ? "random" : NULL}};
}

static int run_trial(struct worker *worker, void *context)
{
    (void)context;
    int status = 0;
    bool started = crew_await_start(worker);
    int64_t start_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID), spent_ns = 0;
    for (uint64_t batch = 1; started && status == 0 && spent_ns < TRIAL;) {
        status = armed_fire(worker->armed, batch);
        int64_t batch_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID) - start_ns - spent_ns;
        batch <<= batch_ns < WORK_SLICE && batch < UINT32_MAX;
        spent_ns += batch_ns;
    }
    return status;
}

static int open_alone(struct crew *crew, size_t event, const struct machine *machine,
                      const struct placement *placement)
{
    struct crew_plan plan = {
        .workers = 1,
        .trigger_count = 1,
        .triggers = {mixing_loadout(event)},
        .work = run_trial,
    };
    return crew_open(crew, machine, placement, &plan);
}

static int measure(struct calibration *calibration, struct witness *witness, struct crew *crew)
{
    double before[PRONY_MAX_EVENTS];
    witness_read(witness);
    memcpy(before, witness->totals, sizeof before);
    int64_t start_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    crew_start(crew);
    int status = crew_finish(crew, NO_DEADLINE);
    witness_read(witness);

    const struct armed *armed = crew->workers[0].armed;
    double fired = (double)armed->fired;
    if (status < 0 || fired == 0)
        return status < 0 ? status : fail(-EIO, "%s causes no events", armed->trigger->name);
    calibration->cost_ns = (double)(clock_ns(CLOCK_PROCESS_CPUTIME_ID) - start_ns) / fired;
    for (size_t event = 0; event < BUILT_IN_EVENTS; event++)
        calibration->effects[event] = fmax(0, witness->totals[event] - before[event]) / fired;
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

/* An entry serves if it has every effect that can be counted now. */
static bool recall(struct calibration *calibration, const struct machine *machine, const char *name)
{
    json_t *entry = store_get(machine, name);
    calibration->cost_ns = json_number_value(json_object_get(entry, "cost_ns"));
    bool serves = calibration->cost_ns > 0;
    for (size_t event = 0; event < BUILT_IN_EVENTS; event++) {
        const json_t *effect = json_object_get(entry, prony_trigger_at(event)->name);
        calibration->effects[event] = fmax(0, json_number_value(effect));
        serves &= json_is_number(effect) || !(calibration->measured & EVENT_BIT(event));
    }
    json_decref(entry);
    return serves;
}

int calibration_measure(struct calibration *calibration, size_t event,
                        const struct machine *machine, const struct placement *placement)
{
    struct witness witness;
    *calibration = (struct calibration){0};
    witness_open(&witness, machine, RUSAGE_SELF, UINT64_MAX);
    for (size_t other = 0; other < BUILT_IN_EVENTS; other++)
        calibration->measured |= witness.counted_by[other] ? EVENT_BIT(other) : 0;

    /* A plug-in may have been rebuilt, so it is measured each time. */
    const char *name = prony_trigger_at(event)->name;
    bool is_stored = event < BUILT_IN_EVENTS;
    int status = 0;
    if (!is_stored || !recall(calibration, machine, name)) {
        struct crew crew;
        if ((status = open_alone(&crew, event, machine, placement)) == 0 &&
            (status = measure(calibration, &witness, &crew)) == 0 && is_stored)
            store_put(machine, name, calibration_to_json(calibration));
        crew_close(&crew);
    }
    witness_close(&witness);
    return status;
}

void calibration_complete(struct calibration *calibration, const struct armed *armed)
{
    for (size_t event = 0; event < PRONY_MAX_EVENTS; event++)
        if (!(calibration->measured & EVENT_BIT(event)))
            calibration->effects[event] = event == armed->event ? 1 : armed->setup.effects[event];
}

int calibration_of(struct calibration *calibration, size_t event, const struct machine *machine,
                   const struct placement *placement)
{
    struct crew crew = {0};
    int status = calibration_measure(calibration, event, machine, placement);
    if (status == 0 && (status = open_alone(&crew, event, machine, placement)) == 0)
        calibration_complete(calibration, crew.workers[0].armed);
    crew_close(&crew);
    return status;
}
