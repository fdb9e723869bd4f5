/* Replays a profile under feedback control. In each control period, the calling thread computes the
 * next period's events, solves for a mix of triggers, and appends it to the workers' schedule. */
#include "base/sized_options.h"
#include "base/statistics.h"
#include "load/calibration.h"
#include "load/event_counters.h"
#include "load/load.h"
#include "load/registry.h"
#include "load/schedule.h"
#include "load/trigger_mix.h"
#include "machine/base_clock.h"
#include "machine/clock_chains.h"

#include <math.h>
#include <stdlib.h>
#include <sys/resource.h>

#define CONTROL_PERIOD (50 * MILLISECOND)

/* Of a step's user cycles, so that user time stays a target. */
#define MIN_COMPUTE_SHARE 0.001

enum {
    MAX_TRIGGERS = PRONY_MAX_EVENTS,
    PERIODS_PER_SECOND = SECOND / CONTROL_PERIOD,
    CLOCK_TIMINGS = 15
};

/* Arrays are indexed like the pool's triggers, and hold totals since the start. */
struct replay {
    struct load_level level;
    size_t step;
    double step_spent_s;
    double clock_mhz, cycles, cycles_ns; /* the current clock; totals converted so far */
    double first_clock_mhz;
    double work_s; /* the targets so far, in seconds of the level at its mean rates */
    double mean_cost;
    double stalled_ns; /* in the memory triggers of a level with stall cycles, so far */

    const struct mix_method *method;
    struct trigger_mix mix;
    struct replay_schedule schedule;
    size_t events[MAX_TRIGGERS];
    struct event_counters counters;

    double initial_counts[MAX_TRIGGERS], targets[MAX_TRIGGERS], counted[MAX_TRIGGERS];
    double caused[MAX_TRIGGERS],
        expected[MAX_TRIGGERS]; /* modelled: without and with scheduling overhead */
    double previous_targets[MAX_TRIGGERS], previous_results[MAX_TRIGGERS]; /* a second ago */
};

static const char *const sampled_meters[] = {
    "system.clock_mhz",      "system.*energy_j",       "system.*energy_estimate_j",
    "system.mem_read_bytes", "system.mem_write_bytes", NULL,
};

static double rate_of(const struct load_step *step, size_t event, double clock_mhz)
{
    double cycles = 0;
    if (event_is_cpu_time(event))
        cycles = step->rates[event == PRONY_USER_TIME ? USER_CYCLES : SYSTEM_CYCLES];
    return step->rates[event] + (cycles > 0 ? cycles / clock_mhz * 1e3 : 0);
}

/* Only to weigh one step against another, so it takes the same clock for all. */
static double step_cost(const struct replay *replay, const struct load_step *step)
{
    double cost = 0;
    for (size_t i = 0; i < replay->mix.size; i++)
        cost += rate_of(step, replay->events[i], replay->first_clock_mhz) *
                replay->schedule.costs_ns[i];
    return cost;
}

/* Adds the profile's next `seconds` to the targets, and stores the increase in `deltas`. */
static void advance_profile(struct replay *replay, double seconds, double *deltas)
{
    for (size_t i = 0; i < replay->mix.size; i++)
        deltas[i] = 0;
    while (seconds > 0) {
        const struct load_step *step = &replay->level.steps[replay->step];
        double left_s = step->seconds - replay->step_spent_s, taken_s = fmin(seconds, left_s);
        double cycles = (step->rates[USER_CYCLES] + step->rates[SYSTEM_CYCLES]) * taken_s;
        for (size_t i = 0; i < replay->mix.size; i++)
            deltas[i] += rate_of(step, replay->events[i], replay->clock_mhz) * taken_s;
        if (replay->mean_cost > 0)
            replay->work_s += taken_s * step_cost(replay, step) / replay->mean_cost;
        replay->cycles += cycles;
        replay->cycles_ns += cycles / replay->clock_mhz * 1e3;

        seconds -= taken_s;
        replay->step_spent_s = taken_s < left_s ? replay->step_spent_s + taken_s : 0;
        replay->step = (replay->step + (taken_s >= left_s)) % replay->level.step_count;
    }
    for (size_t i = 0; i < replay->mix.size; i++)
        replay->targets[i] += deltas[i];
}

/* The loads that replace stall cycles are fixed work. However long they take counts towards the
 * target, or feedback would make up for a slower or faster memory with the busy loop. */
static void add_stalls_to_target(struct replay *replay)
{
    double stalled_ns = (double)replay->schedule.timed_ns;
    for (size_t i = 0; i < replay->mix.size; i++)
        if (replay->events[i] == PRONY_USER_TIME)
            replay->targets[i] += stalled_ns - replay->stalled_ns;
    replay->stalled_ns = stalled_ns;
}

static void read_progress(struct prony_load *load, struct replay *replay)
{
    double fired[MAX_TRIGGERS] = {0};
    add_stalls_to_target(replay);
    event_counters_read(&replay->counters);
    for (size_t i = 0; i < replay->mix.size; i++) {
        for (size_t worker = 0; worker < load->pool.count; worker++)
            fired[i] += (double)load->pool.workers[worker].instances[i].fired;
        replay->counted[i] = replay->counters.totals[replay->events[i]] - replay->initial_counts[i];
    }
    trigger_mix_apply(&replay->mix, fired, replay->caused);
    for (size_t i = 0; i < replay->mix.size; i++)
        replay->expected[i] =
            replay->caused[i] +
            schedule_overhead(&replay->schedule, replay->events[i], replay->mix.size);
}

static double result_of(const struct replay *replay, size_t i)
{
    return replay->counters.counted_by[replay->events[i]] ? replay->counted[i]
                                                          : replay->expected[i];
}

/* Computes the events needed to put each count on target. Scheduled work that has not yet run
 * counts as done, so nothing is scheduled twice; the counters add only the model's error. */
static void compute_deficit(const struct replay *replay, double *wanted)
{
    double scheduled[MAX_TRIGGERS];
    trigger_mix_apply(&replay->mix, replay->schedule.after, scheduled);
    for (size_t i = 0; i < replay->mix.size; i++) {
        double model_error = fmax(result_of(replay, i), replay->caused[i] / 4) - replay->caused[i];
        wanted[i] = fmax(0, replay->targets[i] - scheduled[i] - model_error);
    }
}

/* With a smaller target, one second's error reflects only tick accounting and our own pacing. */
static double min_scored_target(size_t event)
{
    return event_is_cpu_time(event) ? 50.0 * MILLISECOND : 200;
}

static void score_second(struct prony_load *load, struct replay *replay)
{
    struct prony_reading clock;
    const struct prony_meter *meter = prony_board_find(load->connection.board, "system.clock_mhz");
    board_accumulator_update(&load->frames);
    if (meter && prony_meter_average(meter, SECOND, &clock) == 0 && clock.value > 0)
        replay->clock_mhz = clock.value;

    for (size_t i = 0; i < replay->mix.size; i++) {
        double target = replay->targets[i] - replay->previous_targets[i];
        double result = result_of(replay, i) - replay->previous_results[i];
        if (target >= min_scored_target(replay->events[i]))
            running_stats_add(&load->outcomes[i].ratios, result / target);
        replay->previous_targets[i] = replay->targets[i];
        replay->previous_results[i] = result_of(replay, i);
    }
}

static void schedule_period(struct prony_load *load, struct replay *replay, int64_t from_ns)
{
    double wanted[MAX_TRIGGERS], amounts[MAX_TRIGGERS];
    int64_t end_ns = load->pool.start_ns + load->duration_ns;
    int64_t until_ns = end_ns - from_ns > CONTROL_PERIOD ? from_ns + CONTROL_PERIOD : end_ns;
    advance_profile(replay, seconds_of(until_ns - from_ns), wanted);
    if (replay->method->uses_feedback)
        compute_deficit(replay, wanted);
    replay->method->compose(&replay->mix, wanted, amounts);
    schedule_append(&replay->schedule, amounts, replay->mix.size, from_ns, until_ns,
                    until_ns == end_ns);
}

static int run_replay(struct prony_load *load)
{
    struct replay *replay = load->state;
    struct worker_pool *pool = &load->pool;
    event_counters_read(&replay->counters);
    for (size_t i = 0; i < replay->mix.size; i++)
        replay->initial_counts[i] = replay->counters.totals[replay->events[i]];

    worker_pool_start(pool);
    int64_t period = 0;
    for (; period * CONTROL_PERIOD < load->duration_ns &&
           worker_pool_sleep(pool, pool->start_ns + period * CONTROL_PERIOD);
         period++) {
        read_progress(load, replay);
        if (period > 0 && period % PERIODS_PER_SECOND == 0)
            score_second(load, replay);
        schedule_period(load, replay, pool->start_ns + period * CONTROL_PERIOD);
    }
    worker_pool_sleep(pool, pool->start_ns + load->duration_ns);
    int status = worker_pool_finish(pool, load_deadline(load));
    read_progress(load, replay);
    if (period % PERIODS_PER_SECOND == 0 || period < PERIODS_PER_SECOND)
        score_second(load, replay);

    load->work_s = replay->work_s * schedule_share_done(&replay->schedule, pool) *
                   replay->level.level_pct / 100;
    load->clock_mhz = replay->cycles > 0 ? replay->cycles / replay->cycles_ns * 1e3 : NAN;
    for (size_t i = 0; i < replay->mix.size; i++) {
        load->outcomes[i].event = replay->events[i];
        load->outcomes[i].result = (struct prony_load_result){
            .counted_by = replay->counters.counted_by[replay->events[i]],
            .target = replay->targets[i],
            .counted = replay->counted[i],
            .expected = replay->expected[i],
        };
    }
    load->outcome_count = replay->mix.size;
    return status;
}

static void release_replay(void *state)
{
    struct replay *replay = state;
    event_counters_close(&replay->counters);
    free(replay->level.steps);
    free(replay);
}

/* Used until the sampler has a reading. */
static double initial_clock_mhz(const struct machine *machine)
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

static int open_workers(struct prony_load *load, struct replay *replay,
                        struct worker_pool_config *config, const double *mean_rates)
{
    struct calibration calibrations[MAX_TRIGGERS];
    uint64_t events = 0, fixed = replay->schedule.timed_events;
    int status = 0;
    for (size_t i = 0; status == 0 && i < config->trigger_count; i++) {
        events |= EVENT_BIT(replay->events[i]);
        status = calibration_measure(&calibrations[i], config->triggers[i], &load->machine,
                                     &load->placement);

        /* Fixed work is not corrected by a counter, and its time is accounted for apart. */
        calibrations[i].measured &= ~fixed;
        if (fixed & EVENT_BIT(replay->events[i]))
            calibrations[i].measured &= ~EVENT_BIT(PRONY_USER_TIME);
    }
    if (status < 0)
        return status;
    event_counters_open(&replay->counters, &load->machine, RUSAGE_SELF, events & ~fixed);
    if ((status = worker_pool_open(&load->pool, &load->machine, &load->placement, config)) < 0)
        return status;

    replay->mix.size = config->trigger_count;
    for (size_t trigger = 0; trigger < config->trigger_count; trigger++) {
        calibration_complete(&calibrations[trigger], &load->pool.workers[0].instances[trigger]);
        replay->schedule.costs_ns[trigger] = calibrations[trigger].cost_ns;
        for (size_t i = 0; i < config->trigger_count; i++)
            replay->mix.effects[i][trigger] = calibrations[trigger].effects[replay->events[i]];
        double *diagonal = &replay->mix.effects[trigger][trigger];
        *diagonal = clamp_to_estimate(*diagonal, 1);
    }
    trigger_mix_set_weights(&replay->mix, mean_rates, replay->schedule.costs_ns);
    return 0;
}

/* Leaves only the cycles of computation, as this machine's core would take them. */
static void convert_cycles(struct load_level *level, const struct machine *machine)
{
    double ratio = core_speed_cycle_ratio(&level->core, machine);
    for (size_t i = 0; i < level->step_count; i++) {
        double *rates = level->steps[i].rates, user = rates[USER_CYCLES];
        rates[USER_CYCLES] = ratio * fmax(user - rates[STALL_CYCLES], MIN_COMPUTE_SHARE * user);
        rates[SYSTEM_CYCLES] *= ratio;
    }
}

static struct trigger_config trigger_for(const struct load_level *level, size_t event,
                                         bool has_stalls)
{
    if (!has_stalls)
        return replay_trigger_config(event);
    struct trigger_config config = probed_trigger_config(event);
    if (event == PRONY_L3_HITS && level->is_probed)
        config.setup.working_set =
            (size_t)fmax(level->estimates[CACHE_FOOTPRINT].value, MIN_WORKING_SET);
    return config;
}

static int prepare_replay(struct prony_load *load, struct replay *replay,
                          const struct prony_load_options *options)
{
    convert_cycles(&replay->level, &load->machine);
    struct load_step mean = load_level_mean(&replay->level);
    bool has_stalls = mean.rates[STALL_CYCLES] > 0;
    size_t cpus = load->placement.count, workers = replay->level.workers;
    struct worker_pool_config config = {
        .workers = options->workers ? options->workers : (workers < cpus ? workers : cpus),
        .work = schedule_follow,
        .context = &replay->schedule,
    };
    if (load->duration_ns == 0)
        load->duration_ns = llround(fmin(mean.seconds * 1e9, (double)(INT64_MAX / 4)));

    bool has_cycles = mean.rates[USER_CYCLES] + mean.rates[SYSTEM_CYCLES] > 0;
    replay->clock_mhz = replay->first_clock_mhz =
        has_cycles ? initial_clock_mhz(&load->machine) : NAN;
    if (has_cycles && !(replay->clock_mhz > 0))
        return fail(-ENOTSUP, "the profile has cycles, but this machine's clock cannot be found");

    double mean_rates[MAX_TRIGGERS];
    for (size_t event = 0; event < MAX_TRIGGERS; event++) {
        size_t i = config.trigger_count;
        if ((mean_rates[i] = rate_of(&mean, event, replay->clock_mhz)) > 0) {
            replay->events[i] = event;
            config.triggers[config.trigger_count++] =
                trigger_for(&replay->level, event, has_stalls);
        }
    }
    replay->schedule = (struct replay_schedule){
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .slice_ns = slice_for(&mean, config.workers),
        .until_ns = 1,
        .timed_events = has_stalls ? MEMORY_EVENTS : 0,
    };
    int status = open_workers(load, replay, &config, mean_rates);
    replay->mean_cost = step_cost(replay, &mean);
    return status < 0 ? status
                      : load_sample(load, has_cycles ? sampled_meters : sampled_meters + 1);
}

int load_replay(const struct load_profile *profile, double level_pct,
                const struct prony_load_options *given, struct prony_load **result)
{
    struct prony_load_options options;
    struct prony_load *load;
    int status = load_new(given, &options, &load);
    if (status < 0)
        return status;

    struct replay *replay = load->state = calloc(1, sizeof *replay);
    load->run = run_replay;
    load->release = replay ? release_replay : NULL;
    if (!replay)
        status = fail_no_memory();
    else if (options.variant || options.pattern || options.cache || options.working_set)
        status = fail(-EINVAL,
                      "a variant, pattern, cache mode or working set applies only to a trigger");
    else if ((status = mix_method_find(options.method, &replay->method)) == 0 &&
             (status = load_level_at(profile, level_pct, &replay->level)) == 0)
        status = prepare_replay(load, replay, &options);
    return load_return_or_close(load, status, result);
}

int prony_load_profile(const char *path, const struct prony_load_options *given,
                       struct prony_load **load)
{
    struct prony_load_options options;
    struct load_profile profile = {0};
    int status = sized_options_copy(&options, sizeof options, given);
    if (status == 0 && !(options.level_pct >= 0 && options.level_pct <= MAX_LEVEL_PCT))
        return fail(-EINVAL, "a level is from 0 to %d%%", MAX_LEVEL_PCT);
    if (status == 0 && (status = load_profile_read(&profile, path)) == 0)
        status =
            load_replay(&profile, options.level_pct != 0 ? options.level_pct : 100, given, load);
    load_profile_free(&profile);
    return status;
}
