/* Follows a profile. At each beat, the calling thread works out what the next beat should hold,
 * composes triggers for that, and adds them to the workers' orders. */
#include "load/replay.h"

#include "base/sized_options.h"
#include "base/statistics.h"
#include "load/calibration.h"
#include "load/compose.h"
#include "load/load.h"
#include "load/orders.h"
#include "load/registry.h"
#include "load/witness.h"
#include "machine/base_clock.h"
#include "machine/clock_chains.h"

#include <math.h>
#include <stdlib.h>
#include <sys/resource.h>

#define BEAT (50 * MILLISECOND)

enum { MOST = PRONY_MAX_EVENTS, BEATS_A_SECOND = SECOND / BEAT, CLOCK_TIMINGS = 15 };

/* Arrays here are in the order of the crew's triggers, and hold totals since the start. */
struct replay {
    struct load_level level;
    size_t step;
    double step_spent_s;
    double clock_mhz, cycles, cycles_ns; /* the clock now; all that it has converted so far */

    const struct method *method;
    struct mixture mixture;
    struct orders orders;
    size_t events[MOST];
    struct witness witness;

    double origins[MOST], targets[MOST], counted[MOST];
    double caused[MOST], expected[MOST]; /* by the model: of the triggers alone, and in all */
    double marked_targets[MOST], marked_results[MOST]; /* a second ago */
};

static const char *const sampled[] = {
    "system.clock_mhz",      "system.*energy_j",       "system.*energy_estimate_j",
    "system.mem_read_bytes", "system.mem_write_bytes", NULL,
};

static double rate_of(const struct load_step *step, size_t event, double clock_mhz)
{
    double cycles = 0;
    if (event == PRONY_USER_TIME || event == PRONY_SYSTEM_TIME)
        cycles = step->rates[event == PRONY_USER_TIME ? USER_CYCLES : SYSTEM_CYCLES];
    return step->rates[event] + (cycles > 0 ? cycles / clock_mhz * 1e3 : 0);
}

/* Adds the profile's next stretch to the targets, and gives it in `rises`. */
static void play(struct replay *replay, double seconds, double *rises)
{
    for (size_t i = 0; i < replay->mixture.size; i++)
        rises[i] = 0;
    while (seconds > 0) {
        const struct load_step *step = &replay->level.steps[replay->step];
        double left_s = step->seconds - replay->step_spent_s, taken_s = fmin(seconds, left_s);
        double cycles = (step->rates[USER_CYCLES] + step->rates[SYSTEM_CYCLES]) * taken_s;
        for (size_t i = 0; i < replay->mixture.size; i++)
            rises[i] += rate_of(step, replay->events[i], replay->clock_mhz) * taken_s;
        replay->cycles += cycles;
        replay->cycles_ns += cycles / replay->clock_mhz * 1e3;

        seconds -= taken_s;
        replay->step_spent_s = taken_s < left_s ? replay->step_spent_s + taken_s : 0;
        replay->step = (replay->step + (taken_s >= left_s)) % replay->level.step_count;
    }
    for (size_t i = 0; i < replay->mixture.size; i++)
        replay->targets[i] += rises[i];
}

static void observe(struct prony_load *load, struct replay *replay)
{
    double fired[MOST] = {0};
    witness_read(&replay->witness);
    for (size_t i = 0; i < replay->mixture.size; i++) {
        for (size_t worker = 0; worker < load->crew.count; worker++)
            fired[i] += (double)load->crew.workers[worker].armed[i].fired;
        replay->counted[i] = replay->witness.totals[replay->events[i]] - replay->origins[i];
    }
    mixture_apply(&replay->mixture, fired, replay->caused);
    for (size_t i = 0; i < replay->mixture.size; i++)
        replay->expected[i] =
            replay->caused[i] +
            orders_overhead(&replay->orders, replay->events[i], replay->mixture.size);
}

static double result_of(const struct replay *replay, size_t i)
{
    return replay->witness.counted_by[replay->events[i]] ? replay->counted[i] : replay->expected[i];
}

/* What would put each count on its target. Orders that the workers have yet to carry out count as
 * done, so nothing is ordered twice; the counters add only what the model did not foresee. */
static void find_lack(const struct replay *replay, double *wanted)
{
    double ordered[MOST];
    mixture_apply(&replay->mixture, replay->orders.after, ordered);
    for (size_t i = 0; i < replay->mixture.size; i++) {
        double unforeseen = fmax(result_of(replay, i), replay->caused[i] / 4) - replay->caused[i];
        wanted[i] = fmax(0, replay->targets[i] - ordered[i] - unforeseen);
    }
}

/* Against a smaller target, a second's error tells only of the kernel's ticks or our own pacing. */
static double least_judged(size_t event)
{
    return event == PRONY_USER_TIME || event == PRONY_SYSTEM_TIME ? 50.0 * MILLISECOND : 200;
}

static void mark_second(struct prony_load *load, struct replay *replay)
{
    struct prony_reading clock;
    const struct span_meter *entry = span_find(&load->span, "system.clock_mhz");
    span_drain(&load->span);
    if (entry && prony_meter_average(entry->meter, SECOND, &clock) == 0 && clock.value > 0)
        replay->clock_mhz = clock.value;

    for (size_t i = 0; i < replay->mixture.size; i++) {
        double target = replay->targets[i] - replay->marked_targets[i];
        double result = result_of(replay, i) - replay->marked_results[i];
        if (target >= least_judged(replay->events[i]))
            running_stats_add(&load->outcomes[i].ratios, result / target);
        replay->marked_targets[i] = replay->targets[i];
        replay->marked_results[i] = result_of(replay, i);
    }
}

static void order_beat(struct prony_load *load, struct replay *replay, int64_t from_ns)
{
    double wanted[MOST], amounts[MOST];
    int64_t end_ns = load->crew.start_ns + load->duration_ns;
    int64_t until_ns = end_ns - from_ns > BEAT ? from_ns + BEAT : end_ns;
    play(replay, seconds_of(until_ns - from_ns), wanted);
    if (replay->method->uses_feedback)
        find_lack(replay, wanted);
    replay->method->compose(&replay->mixture, wanted, amounts);
    orders_add(&replay->orders, amounts, replay->mixture.size, from_ns, until_ns,
               until_ns == end_ns);
}

static int run_replay(struct prony_load *load)
{
    struct replay *replay = load->plan;
    struct crew *crew = &load->crew;
    witness_read(&replay->witness);
    for (size_t i = 0; i < replay->mixture.size; i++)
        replay->origins[i] = replay->witness.totals[replay->events[i]];

    crew_start(crew);
    int64_t beat = 0;
    for (; beat * BEAT < load->duration_ns && crew_sleep(crew, crew->start_ns + beat * BEAT);
         beat++) {
        observe(load, replay);
        if (beat > 0 && beat % BEATS_A_SECOND == 0)
            mark_second(load, replay);
        order_beat(load, replay, crew->start_ns + beat * BEAT);
    }
    crew_sleep(crew, crew->start_ns + load->duration_ns);
    int status = crew_finish(crew, load_deadline(load));
    observe(load, replay);
    if (beat % BEATS_A_SECOND == 0 || beat < BEATS_A_SECOND)
        mark_second(load, replay);

    load->clock_mhz = replay->cycles > 0 ? replay->cycles / replay->cycles_ns * 1e3 : NAN;
    for (size_t i = 0; i < replay->mixture.size; i++) {
        load->outcomes[i].event = replay->events[i];
        load->outcomes[i].result = (struct prony_load_result){
            .counted_by = replay->witness.counted_by[replay->events[i]],
            .target = replay->targets[i],
            .counted = replay->counted[i],
            .expected = replay->expected[i],
        };
    }
    load->outcome_count = replay->mixture.size;
    return status;
}

static void release_replay(void *plan)
{
    struct replay *replay = plan;
    witness_close(&replay->witness);
    free(replay->level.steps);
    free(replay);
}

/* Until the sampler has a reading. */
static double first_clock_mhz(const struct machine *machine)
{
    double timings[CLOCK_TIMINGS];
    size_t count = 0;
    for (size_t i = 0; i < CLOCK_TIMINGS; i++)
        count += !isnan(timings[count] = time_clock_chains());
    sort_doubles(timings, count);
    return count ? quantile(timings, count, 0.5) : base_clock_mhz(machine, machine->cpus);
}

/* Each sleep is a context switch, so a profile with few of those gets long slices. */
static int64_t slice_for(const struct load_step *mean, size_t workers)
{
    double switches = mean->rates[PRONY_CONTEXT_SWITCHES];
    double slices = switches > 0 ? 3e9 * (double)workers / switches / WORK_SLICE : 1;
    return WORK_SLICE * (int64_t)fmin(ceil(slices), 13);
}

static int open_crew(struct prony_load *load, struct replay *replay, struct crew_plan *plan,
                     const double *usual)
{
    struct calibration calibrations[MOST];
    uint64_t events = 0;
    int status = 0;
    for (size_t i = 0; status == 0 && i < plan->trigger_count; i++) {
        events |= EVENT_BIT(replay->events[i]);
        status = calibration_measure(&calibrations[i], replay->events[i], &load->machine,
                                     &load->placement);
    }
    if (status < 0)
        return status;
    witness_open(&replay->witness, &load->machine, RUSAGE_SELF, events);
    if ((status = crew_open(&load->crew, &load->machine, &load->placement, plan)) < 0)
        return status;

    replay->mixture.size = plan->trigger_count;
    for (size_t trigger = 0; trigger < plan->trigger_count; trigger++) {
        calibration_complete(&calibrations[trigger], &load->crew.workers[0].armed[trigger]);
        replay->orders.costs_ns[trigger] = calibrations[trigger].cost_ns;
        for (size_t i = 0; i < plan->trigger_count; i++)
            replay->mixture.effects[i][trigger] = calibrations[trigger].effects[replay->events[i]];
        double *own = &replay->mixture.effects[trigger][trigger];
        *own = believable(*own, 1);
    }
    mixture_weigh(&replay->mixture, usual, replay->orders.costs_ns);
    return 0;
}

static int plan_replay(struct prony_load *load, struct replay *replay,
                       const struct prony_load_options *options)
{
    struct load_step mean = load_level_mean(&replay->level);
    size_t cpus = load->placement.count, workers = replay->level.workers;
    struct crew_plan plan = {
        .workers = options->workers ? options->workers : (workers < cpus ? workers : cpus),
        .work = orders_follow,
        .context = &replay->orders,
    };
    if (load->duration_ns == 0)
        load->duration_ns = llround(fmin(mean.seconds * 1e9, (double)(INT64_MAX / 4)));

    bool has_cycles = mean.rates[USER_CYCLES] + mean.rates[SYSTEM_CYCLES] > 0;
    replay->clock_mhz = has_cycles ? first_clock_mhz(&load->machine) : NAN;
    if (has_cycles && !(replay->clock_mhz > 0))
        return fail(-ENOTSUP, "the profile has cycles, but this machine's clock cannot be found");

    double usual[MOST];
    for (size_t event = 0; event < MOST; event++) {
        size_t i = plan.trigger_count;
        if ((usual[i] = rate_of(&mean, event, replay->clock_mhz)) > 0) {
            replay->events[i] = event;
            plan.triggers[plan.trigger_count++] = mixing_loadout(event);
        }
    }
    replay->orders = (struct orders){
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .slice_ns = slice_for(&mean, plan.workers),
        .until_ns = 1,
    };
    int status = open_crew(load, replay, &plan, usual);
    return status < 0 ? status : load_sample(load, has_cycles ? sampled : sampled + 1);
}

int load_replay(const struct load_profile *profile, double level_pct,
                const struct prony_load_options *given, struct prony_load **result)
{
    struct prony_load_options options;
    struct prony_load *load;
    if (!(level_pct >= 0 && level_pct <= HIGHEST_LEVEL_PCT))
        return fail(-EINVAL, "a level is from 0 to %d%%", HIGHEST_LEVEL_PCT);
    int status = load_new(given, &options, &load);
    if (status < 0)
        return status;

    struct replay *replay = load->plan = calloc(1, sizeof *replay);
    load->run = run_replay;
    load->release = replay ? release_replay : NULL;
    if (!replay)
        status = fail_no_memory();
    else if (options.variant || options.pattern || options.cache || options.working_set)
        status = fail(-EINVAL, "a variant, pattern, cache mode or working set is for a trigger");
    else if ((status = method_find(options.method, &replay->method)) == 0 &&
             (status = load_level_at(profile, level_pct, &replay->level)) == 0)
        status = plan_replay(load, replay, &options);
    return load_hand_over(load, status, result);
}

int prony_load_profile(const char *path, const struct prony_load_options *given,
                       struct prony_load **load)
{
    struct prony_load_options options;
    struct load_profile profile = {0};
    int status = sized_options_copy(&options, sizeof options, given);
    if (status == 0 && (status = load_profile_read(&profile, path)) == 0)
        status =
            load_replay(&profile, options.level_pct != 0 ? options.level_pct : 100, given, load);
    load_profile_free(&profile);
    return status;
}
