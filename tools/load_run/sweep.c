#include "load_run/sweep.h"

#include "base/number.h"
#include "base/text.h"
#include "client/energy.h"
#include "load/registry.h"
#include "load/trigger_mix.h"
#include "load_run/event_amount.h"
#include "load_run/stop_signals.h"
#include "util/alloc.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define MIN_REPORTED_S 0.05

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
    const char *unit = trigger ? trigger->unit : NULL;
    text_format(sweep->work_unit, sizeof sweep->work_unit, "billion %s%s%s", unit ? unit : "",
                unit ? " of " : "", sweep->work_name);
    return true;
}

/* Work is the first of these that every level has: instructions, cycles, user time, any event. */
static void choose_work(struct sweep *sweep)
{
    text_copy(sweep->work_unit, sizeof sweep->work_unit, "billion events");
    bool is_chosen = try_work_quantity(sweep, PRONY_INSTRUCTIONS) ||
                     try_work_quantity(sweep, USER_CYCLES) ||
                     try_work_quantity(sweep, PRONY_USER_TIME);
    for (size_t event = 0; !is_chosen && prony_trigger_at(event); event++)
        is_chosen = try_work_quantity(sweep, event);
}

static double work_done(const struct sweep *sweep, const struct level_report *report)
{
    if (!sweep->work_name)
        return NAN;
    double sum = 0;
    for (size_t i = 0; i < report->outcome_count; i++) {
        const struct load_outcome *outcome = &report->outcomes[i];
        if (strcmp(sweep->work_name, prony_trigger_at(outcome->event)->name) == 0)
            sum += load_result_events(&outcome->result);
        else if (event_is_cpu_time(outcome->event) && strcmp(sweep->work_name, "cycles") == 0)
            sum += load_result_events(&outcome->result) * report->clock_mhz / 1e3;
    }
    return sum / WORK_UNIT;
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
    report->energy_per_work = report->figures.count > 2 ? &report->figures.items[2] : NULL;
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

static void warn(struct sweep *sweep, const struct level_report *report)
{
    for (size_t i = 0; i < report->outcome_count; i++) {
        const struct prony_load_result *result = &report->outcomes[i].result;
        char *shortfall = describe_shortfall(result, report->workers);
        if (!result->reached)
            json_append_printf(sweep->warnings, "at level %g%%, %s", report->level_pct, shortfall);
        else if (overshoots(&report->outcomes[i]))
            json_append_printf(sweep->warnings,
                               "at level %g%%, %s went far over its target: the excess comes from "
                               "the other triggers or from other work on this machine",
                               report->level_pct, result->event);
        free(shortfall);
    }
}

static void init_sweep(struct sweep *sweep, const struct machine *machine)
{
    const char *name = machine_name(machine);
    text_copy(sweep->machine, sizeof sweep->machine, name ? name : "this machine");
    sweep->warnings = must(json_array());
    choose_work(sweep);

    double memory = 0;
    for (size_t i = 0; i < sweep->profile->level_count; i++) {
        struct load_step mean = load_level_mean(&sweep->profile->levels[i]);
        for (size_t event = PRONY_L2_HITS; event <= PRONY_MEM_WRITE; event++)
            memory += mean.rates[event];
    }
    if (memory == 0)
        json_append_printf(sweep->warnings,
                           "the profile has no cache or memory events, so this power "
                           "is not that of the original workload");
}

static void add_level(struct sweep *sweep, double level_pct, const struct prony_load *load)
{
    if (sweep->level_count == 0)
        init_sweep(sweep, &load->machine);
    struct level_report *report = PUSH(sweep->levels, sweep->level_count);
    *report = (struct level_report){level_pct,
                                    load->seconds,
                                    load->clock_mhz,
                                    load->pool.count,
                                    .outcome_count = load->outcome_count,
                                    .reached = true};
    memcpy(report->outcomes, load->outcomes, sizeof report->outcomes);
    for (size_t i = 0; i < report->outcome_count; i++)
        report->reached &= report->outcomes[i].result.reached != 0;
    report->work = work_done(sweep, report);
    find_energy(report, &load->frames);
    compare_power(sweep, report);
    if (!sweep->signal)
        warn(sweep, report);
}

int sweep_level(struct sweep *sweep, double level_pct)
{
    struct prony_load *load;
    int status = load_replay(sweep->profile, level_pct, &sweep->options, &load);
    if (status < 0)
        return status;
    if ((status = run_until_signal(load)) > 0)
        sweep->signal = status;
    if (status == 0 || (status > 0 && load->seconds >= MIN_REPORTED_S))
        add_level(sweep, level_pct, load);
    if (status > 0 && sweep->level_count > 0)
        json_append_printf(sweep->warnings, "it was stopped before its end");
    prony_load_close(load);
    return status < 0 ? status : 0;
}

void sweep_free(struct sweep *sweep)
{
    for (size_t i = 0; i < sweep->level_count; i++)
        figures_free(&sweep->levels[i].figures);
    free(sweep->levels);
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

static json_t *errors_to_json(const struct running_stats *ratios)
{
    struct error_summary errors = summarize_errors(ratios);
    return json_pack("{so so so}", "mean_pct", json_quantity(errors.mean_pct), "max_pct",
                     json_quantity(errors.max_pct), "cv_pct", json_quantity(errors.cv_pct));
}

static json_t *level_to_json(const struct level_report *report)
{
    json_t *events = must(json_object());
    for (size_t i = 0; i < report->outcome_count; i++) {
        const struct load_outcome *outcome = &report->outcomes[i];
        json_t *event = load_result_to_json(prony_trigger_at(outcome->event), &outcome->result);
        json_object_set_new(event, "each_second", errors_to_json(&outcome->ratios));
        json_object_set_new(events, outcome->result.event, event);
    }
    return must(json_pack("{so sI sf so sb so so so ss so}", "level_pct",
                          json_quantity(report->level_pct), "workers", (json_int_t)report->workers,
                          "wall_s", report->seconds, "clock_mhz", json_quantity(report->clock_mhz),
                          "reached", report->reached, "events", events, "work_units",
                          json_quantity(report->work), "meters", figures_to_json(&report->figures),
                          "energy_meter", report->energy_meter, "power_error_pct",
                          json_quantity(report->power_error_pct)));
}

json_t *sweep_to_json(const struct sweep *sweep)
{
    const struct mix_method *method;
    mix_method_find(sweep->options.method, &method);
    json_t *levels = must(json_array());
    for (size_t i = 0; i < sweep->level_count; i++)
        json_array_append_new(levels, level_to_json(&sweep->levels[i]));
    return must(json_pack(
        "{ss so so so so sb sO}", "method", method->name, "model_name", json_text(sweep->machine),
        "work_of", json_text(sweep->work_name), "levels", levels, "power_error_summary",
        sweep->power_ratios.count ? errors_to_json(&sweep->power_ratios) : json_null(), "stopped",
        sweep->signal != 0, "warnings", sweep->warnings));
}
