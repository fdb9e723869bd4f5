#include "load_run/sweep.h"

#include "base/number.h"
#include "base/text.h"
#include "client/energy.h"
#include "efficiency/result.h"
#include "load/registry.h"
#include "load_run/disturbance_watch.h"
#include "load_run/event_amount.h"
#include "load_run/stop_signals.h"
#include "util/alloc.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define MIN_REPORTED_S 0.05

/* work_units counts this many instructions, cycles or other events as one. */
#define WORK_UNIT 1e9

/* The search for the maximum raises the level until less than this share of it is carried. After
 * that warm-up it offers somewhat more than was carried, and averages a few such runs. */
#define SATURATED_SHARE 0.9
#define SEARCH_GROWTH   4
#define OVERLOAD        1.5
#define WARM_UP_RUN     (500 * MILLISECOND)
enum { SATURATED_RUNS = 2 };

static int parse_numbers(const char *text, const char *separator, double *numbers, size_t *count)
{
    char *copy = must(strdup(text)), *rest = copy;
    int status = 0;
    *count = 0;
    for (char *part; status == 0 && (part = strsep(&rest, separator)); ++*count) {
        if (*count == MAX_LEVELS)
            status = fail(-E2BIG, "there can be at most %d levels", MAX_LEVELS);
        else if ((status = parse_percent(part, &numbers[*count])) == 0 &&
                 numbers[*count] > MAX_LEVEL_PCT)
            status = fail(-ERANGE, "a level is from 0 to %d%%", MAX_LEVEL_PCT);
    }
    free(copy);
    return status;
}

int parse_levels(const char *text, double *levels, size_t *count)
{
    bool is_range = strchr(text, ':');
    int status = parse_numbers(text, is_range ? ":" : ",", levels, count);
    if (status < 0 || !is_range)
        return status;
    if (*count != 3 || levels[2] == 0)
        return fail(-EINVAL, "'%s' is not FROM:TO:STEP, such as 10:100:10", text);

    double from = levels[0], step = copysign(levels[2], levels[1] - from);
    double steps = floor((levels[1] - from) / step + 1e-9);
    if (steps >= MAX_LEVELS)
        return fail(-E2BIG, "there can be at most %d levels", MAX_LEVELS);
    for (*count = 0; (double)*count <= steps; ++*count)
        levels[*count] = round((from + (double)*count * step) * 1e6) / 1e6;
    return 0;
}

static double rate_of_work(const struct load_level *level, size_t quantity)
{
    struct load_step mean = load_level_mean(level);
    return mean.rates[quantity] + (quantity == USER_CYCLES ? mean.rates[SYSTEM_CYCLES] : 0);
}

static bool try_work_quantity(struct sweep *sweep, size_t quantity)
{
    for (size_t i = 0; i < sweep->profile->level_count; i++)
        if (rate_of_work(&sweep->profile->levels[i], quantity) == 0)
            return false;
    const struct prony_trigger *trigger = prony_trigger_at(quantity);
    sweep->work_name = trigger ? trigger->name : "cycles";
    return true;
}

/* work_units counts the first of these that every level has: instructions, cycles, user time, any
 * event. */
static void choose_work(struct sweep *sweep)
{
    bool is_chosen = try_work_quantity(sweep, PRONY_INSTRUCTIONS) ||
                     try_work_quantity(sweep, USER_CYCLES) ||
                     try_work_quantity(sweep, PRONY_USER_TIME);
    for (size_t event = 0; !is_chosen && prony_trigger_at(event); event++)
        is_chosen = try_work_quantity(sweep, event);
}

/* Those that the replay itself took would rise with a slower core or memory. */
static double original_cycles(const struct sweep *sweep, const struct level_report *report)
{
    struct load_level level;
    if (report->level_pct == 0)
        return 0;
    if (load_level_at(sweep->profile, report->level_pct, &level) < 0)
        return NAN;
    double offered = rate_of_work(&level, USER_CYCLES) * report->seconds;
    free(level.steps);
    return offered * report->throughput_pct / report->level_pct;
}

static double work_done(const struct sweep *sweep, const struct level_report *report)
{
    if (!sweep->work_name)
        return NAN;
    if (strcmp(sweep->work_name, "cycles") == 0)
        return original_cycles(sweep, report);
    for (size_t i = 0; i < report->outcome_count; i++)
        if (strcmp(sweep->work_name, prony_trigger_at(report->outcomes[i].event)->name) == 0)
            return load_result_events(&report->outcomes[i].result);
    return 0;
}

static void add_figure(struct figures *figures, const struct meter_record *energy, const char *stem,
                       const char *unit, double value)
{
    struct meter_record record = *energy;
    text_format(record.name, sizeof record.name, "%s%s%s_%c",
                starts_with(energy->name, "system.wall_") ? "wall_" : "", stem,
                record.quality == PRONY_ESTIMATED ? "_estimate" : "", *unit - 'A' + 'a');
    text_copy(record.unit, sizeof record.unit, unit);
    figures_add(figures, &record, value);
}

static void find_energy(struct level_report *report, const struct board_accumulator *frames)
{
    report->energy_meter = energy_meters[energy_kind_in_frames(frames)].energy;
    const struct meter_summary *energy = board_accumulator_find(frames, report->energy_meter);
    if (summary_value(energy) > 0) {
        /* The first and last samples lie a little outside the load. */
        double watts = summary_value(energy) / summary_seconds(energy),
               joules = watts * report->seconds;
        add_figure(&report->figures, energy->record, "energy", "J", joules);
        add_figure(&report->figures, energy->record, "power", "W", watts);
        add_figure(&report->figures, energy->record, "energy_per_work", "J", joules / report->work);
    }
    report->power = report->figures.count > 1 ? &report->figures.items[1] : NULL;
}

static void compare_power(struct sweep *sweep, struct level_report *report)
{
    report->cloned_power_w = report->power_error_pct = NAN;
    for (size_t i = 0; i < sweep->profile->level_count; i++)
        if (sweep->profile->levels[i].level_pct == report->level_pct)
            report->cloned_power_w = sweep->profile->levels[i].power_w;
    if (report->power && report->power->record.quality == PRONY_MEASURED &&
        !isnan(report->cloned_power_w)) {
        running_stats_add(&sweep->power_ratios, report->power->value / report->cloned_power_w);
        report->power_error_pct = 100 * (report->power->value / report->cloned_power_w - 1);
    }
}

/* Over the target by a quarter, and by more than the background noise. */
static bool overshoots(const struct load_outcome *outcome)
{
    const struct prony_load_result *result = &outcome->result;
    double noise =
        (event_is_cpu_time(outcome->event) ? 50 * MILLISECOND : 1000) * fmax(1, result->seconds);
    return result->counted > result->target + fmax(result->target / 4, noise);
}

static void warn_of_targets(struct sweep *sweep, const struct level_report *report,
                            const char *when)
{
    for (size_t i = 0; i < report->outcome_count; i++) {
        const struct prony_load_result *result = &report->outcomes[i].result;
        char *shortfall = describe_shortfall(result, report->workers);
        if (!result->reached)
            json_append_printf(sweep->warnings, "%s, %s", when, shortfall);
        else if (overshoots(&report->outcomes[i]))
            json_append_printf(sweep->warnings,
                               "%s, %s went far over its target: the excess comes from "
                               "the other triggers or from other work on this machine",
                               when, result->event);
        free(shortfall);
    }
}

static void init_sweep(struct sweep *sweep, const struct machine *machine)
{
    const char *name = machine_name(machine);
    text_copy(sweep->machine, sizeof sweep->machine, name ? name : "this machine");
    sweep->cpus = machine->cpu_count;
    sweep->warnings = must(json_array());
    choose_work(sweep);

    bool describes_memory = false;
    for (size_t i = 0; i < sweep->profile->level_count; i++) {
        struct load_step mean = load_level_mean(&sweep->profile->levels[i]);
        describes_memory |= sweep->profile->levels[i].is_probed;
        for (size_t event = PRONY_L2_HITS; event <= PRONY_MEM_WRITE; event++)
            describes_memory |= mean.rates[event] > 0;
    }
    if (!describes_memory)
        json_append_printf(sweep->warnings,
                           "the profile has no cache or memory events, so this power "
                           "is not that of the original workload");
}

/* One replay, and what disturbed it. */
struct sweep_run {
    struct prony_load *load;
    struct run_report disturbances;
};

/* Close the run even after a failure. A signal is no failure. */
static int run_level(struct sweep *sweep, double level_pct, struct prony_load_options options,
                     struct sweep_run *run)
{
    *run = (struct sweep_run){0};
    const struct load_profile *profile = sweep->steady.levels ? &sweep->steady : sweep->profile;
    int status = load_replay(profile, level_pct, &options, &run->load);
    if (status < 0)
        return status;
    if (!sweep->warnings)
        init_sweep(sweep, &run->load->machine);

    struct disturbance_watch watch;
    if ((status = disturbance_watch_start(&watch, &run->load->machine)) == 0 &&
        (status = run_until_signal(run->load)) >= 0) {
        sweep->signal = status;
        status = disturbance_watch_stop(&watch, &run->disturbances);
    }
    disturbance_watch_close(&watch);
    return status;
}

static void close_run(struct sweep_run *run)
{
    prony_load_close(run->load);
    run_report_free(&run->disturbances);
}

static double throughput_pct(const struct prony_load *load)
{
    return 100 * load->work_s / load->seconds;
}

/* Each kind is described only once, since the levels are marked. Returns whether there were any. */
static bool warn_of_disturbances(struct sweep *sweep, const struct sweep_run *run, const char *when)
{
    bool is_disturbed = false;
    for (size_t i = 0; i < DISTURBANCES; i++) {
        const char *warning = run->disturbances.warnings[i];
        if (warning && !sweep->has_warned[i])
            json_append_printf(sweep->warnings, "%s, %s", when, warning);
        sweep->has_warned[i] |= warning != NULL;
        is_disturbed |= warning != NULL;
    }
    return is_disturbed;
}

static void add_level(struct sweep *sweep, double level_pct, double given_pct,
                      const struct sweep_run *run)
{
    const struct prony_load *load = run->load;
    char when[48];
    text_format(when, sizeof when, "at level %g%%", given_pct);
    struct level_report *report = PUSH(sweep->levels, sweep->level_count);
    *report = (struct level_report){
        .level_pct = level_pct,
        .of_maximum_pct = sweep->maximum_pct > 0 ? given_pct : NAN,
        .throughput_pct = throughput_pct(load),
        .seconds = load->seconds,
        .clock_mhz = load->clock_mhz,
        .workers = load->pool.count,
        .outcome_count = load->outcome_count,
        .reached = true,
        .disturbed = warn_of_disturbances(sweep, run, when),
    };
    memcpy(report->outcomes, load->outcomes, sizeof report->outcomes);
    for (size_t i = 0; i < report->outcome_count; i++)
        report->reached &= report->outcomes[i].result.reached != 0;
    report->work = work_done(sweep, report) / WORK_UNIT;
    find_energy(report, &load->frames);
    compare_power(sweep, report);
    if (!sweep->signal)
        warn_of_targets(sweep, report, when);
}

int sweep_level(struct sweep *sweep, double given_pct)
{
    struct prony_load_options options = sweep->options;
    double level_pct = sweep->maximum_pct > 0 ? given_pct * sweep->maximum_pct / 100 : given_pct;
    if (sweep->maximum_pct > 0 && level_pct == 0)
        options.workers = 1; /* a worker that only wakes up would still keep its CPU from idling */

    struct sweep_run run;
    int status = run_level(sweep, level_pct, options, &run);
    if (status == 0 && (!sweep->signal || run.load->seconds >= MIN_REPORTED_S))
        add_level(sweep, level_pct, given_pct, &run);
    sweep->is_cut_short = status < 0 || sweep->signal;
    if (sweep->is_cut_short && sweep->level_count > 0)
        json_append_printf(sweep->warnings, "it was stopped before its end, so it has no score");
    close_run(&run);
    return status;
}

/* A load that varies would fall behind at its peaks before its mean reached the maximum. */
static void flatten_profile(const struct load_profile *profile, struct load_profile *steady)
{
    for (size_t i = 0; i < profile->level_count; i++) {
        struct load_level *level = PUSH(steady->levels, steady->level_count);
        *level = profile->levels[i];
        level->steps = must(malloc(sizeof *level->steps));
        level->steps[0] = load_level_mean(&profile->levels[i]);
        level->step_count = 1;
    }
}

static int count_allowed_cpus(size_t *count)
{
    struct machine machine;
    int status = machine_open(&machine);
    if (status < 0)
        return status;
    *count = MIN(machine_allowed_cpus(&machine), MAX_WORKERS);
    machine_close(&machine);
    return 0;
}

int sweep_find_maximum(struct sweep *sweep)
{
    flatten_profile(sweep->profile, &sweep->steady);
    int status = sweep->options.workers ? 0 : count_allowed_cpus(&sweep->options.workers);
    double level_pct = 100 * (double)sweep->options.workers, sum_pct = 0;
    for (int saturated = 0; status == 0 && !sweep->signal && saturated <= SATURATED_RUNS;) {
        if (!(level_pct > 0 && level_pct <= MAX_THROUGHPUT_PCT))
            return fail(-ERANGE, "%s has too little work to find a maximum throughput for it",
                        sweep->path);
        struct prony_load_options options = sweep->options;
        if (saturated == 0 && options.duration_ns > WARM_UP_RUN)
            options.duration_ns = WARM_UP_RUN;

        struct sweep_run run;
        status = run_level(sweep, level_pct, options, &run);
        double carried_pct = status == 0 ? throughput_pct(run.load) : NAN;
        bool is_saturated = carried_pct < SATURATED_SHARE * level_pct;
        if (is_saturated && saturated++ > 0) {
            sum_pct += carried_pct;
            warn_of_disturbances(sweep, &run, "while the maximum throughput was measured");
        }
        level_pct = is_saturated ? OVERLOAD * carried_pct : SEARCH_GROWTH * level_pct;
        close_run(&run);
    }
    sweep->maximum_pct = sum_pct / SATURATED_RUNS;
    return status;
}

void sweep_free(struct sweep *sweep)
{
    for (size_t i = 0; i < sweep->level_count; i++)
        figures_free(&sweep->levels[i].figures);
    free(sweep->levels);
    load_profile_free(&sweep->steady);
    json_decref(sweep->warnings);
}

struct error_summary summarize_errors(const struct running_stats *ratios)
{
    if (ratios->count == 0)
        return (struct error_summary){NAN, NAN, NAN};
    double farthest = ratios->max - 1 > 1 - ratios->min ? ratios->max : ratios->min;
    return (struct error_summary){100 * (ratios->mean - 1), 100 * (farthest - 1),
                                  100 * running_stats_stddev(ratios) / ratios->mean};
}
