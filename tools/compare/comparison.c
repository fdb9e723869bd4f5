#include "compare/comparison.h"

#include "base/text.h"
#include "client/energy.h"
#include "util/alloc.h"

#include <stdlib.h>

/* An outlier exceeds the median by both about five standard deviations and a minimum fraction. */
#define OUTLIER_DEVIATIONS 7.5 /* median absolute deviations */
#define OUTLIER_SHARE      0.1
enum { MIN_RUNS_FOR_OUTLIERS = 5 };

const struct compare_metric_names compare_metrics[COMPARE_METRICS] = {
    [METRIC_WALL] = {"wall", "wall time", {"cmd.wall_s"}},
    [METRIC_CPU] = {"cpu", "CPU time", {"cmd.cpu_s"}},
    [METRIC_ADJUSTED] = {"adjusted", "adjusted CPU time", {"cmd.adjusted_cpu_estimate_s"}},
    [METRIC_CYCLES] = {"cycles", "cycles", {"cmd.cycles"}},
    [METRIC_ENERGY] = {"energy", "energy", {SENSOR_ENERGY_METERS, "cmd.wall_energy_estimate_j"}},
    [METRIC_CLOCK] = {"clock", "real clock", {"cmd.clock_mhz", "system.clock_mhz"}},
    [METRIC_USER] = {"user", "user time", {"cmd.user_s"}},
    [METRIC_SYSTEM] = {"system", "system time", {"cmd.system_s"}},
    [METRIC_MEMORY] = {"memory", "peak memory", {"cmd.peak_rss_bytes"}},
};

const char *covariate_name(size_t covariate)
{
    return covariate == COVARIATE_SHARING ? "sharing" : slowdown_cause_name(covariate);
}

static double read_covariate(const struct figures *figures, size_t covariate)
{
    if (covariate == COVARIATE_SHARING)
        return 1 + figures_value(figures, "system.core_contention_pct") / 100;
    return slowdown_reading(figures, covariate);
}

static double *unknown_values(size_t count)
{
    double *values = must(calloc(count, sizeof *values));
    for (size_t i = 0; i < count; i++)
        values[i] = NAN;
    return values;
}

struct candidate *comparison_add(struct comparison *comparison, const char *command,
                                 size_t capacity)
{
    struct candidate *candidate = PUSH(comparison->candidates, comparison->count);
    candidate->command = must(strdup(command));
    candidate->exit_codes = must(calloc(capacity, sizeof *candidate->exit_codes));
    candidate->disturbed = must(calloc(capacity, sizeof *candidate->disturbed));
    for (enum compare_metric metric = 0; metric < COMPARE_METRICS; metric++)
        candidate->series[metric].values = unknown_values(capacity);
    for (size_t covariate = 0; covariate < COVARIATES; covariate++)
        candidate->readings[covariate] = unknown_values(capacity);
    return candidate;
}

void comparison_free(struct comparison *comparison)
{
    for (size_t i = 0; i < comparison->count; i++) {
        struct candidate *candidate = &comparison->candidates[i];
        for (enum compare_metric metric = 0; metric < COMPARE_METRICS; metric++)
            free(candidate->series[metric].values);
        for (size_t covariate = 0; covariate < COVARIATES; covariate++)
            free(candidate->readings[covariate]);
        for (enum disturbance kind = 0; kind < DISTURBANCES; kind++)
            free(candidate->warnings[kind].first);
        free(candidate->disturbed);
        free(candidate->exit_codes);
        json_decref(candidate->parameters);
        free(candidate->command);
        free(candidate->name);
        free(candidate->input);
        free(candidate->setup);
        free(candidate->prepare);
        free(candidate->cleanup);
    }
    free(comparison->candidates);
    *comparison = (struct comparison){0};
}

const struct contrast *reported_contrast(const struct comparison *comparison, size_t index)
{
    const struct candidate *candidate = &comparison->candidates[index];
    if (comparison->baseline)
        return &candidate->to_baseline;
    if (comparison->against_first)
        return index > 0 ? &candidate->to_first : NULL;
    return index != comparison->reference ? &candidate->to_reference : NULL;
}

/* The first meter found is used for all later runs, so that a series never mixes two meters. */
static double take_value(struct metric_series *series, enum compare_metric metric,
                         const struct figures *figures)
{
    for (const char *const *name = compare_metrics[metric].meters; *name && !*series->record.name;
         name++) {
        const struct figure *figure = figures_find(figures, *name);
        if (figure)
            series->record = figure->record;
        if (figure && figure->value > 0 && !isnan(figure->low)) {
            series->record.low = figure->low / figure->value;
            series->record.high = figure->high / figure->value;
        }
    }
    return figures_value(figures, series->record.name);
}

static void estimate_cycles(struct candidate *candidate, size_t run)
{
    struct metric_series *cycles = &candidate->series[METRIC_CYCLES];
    double estimate = round(candidate->series[METRIC_CPU].values[run] * 1e6 *
                            candidate->series[METRIC_CLOCK].values[run]);
    if (!*cycles->record.name && !isnan(estimate)) {
        meter_record_init(&cycles->record, SCOPE(CMD, 0), "cycles");
        cycles->record.quality = PRONY_ESTIMATED;
        text_copy(cycles->record.source, sizeof cycles->record.source, "time-and-clock");
        text_copy(cycles->record.note, sizeof cycles->record.note, "CPU time x real clock");
    }
    if (cycles->record.quality == PRONY_ESTIMATED)
        cycles->values[run] = estimate;
}

void candidate_record(struct candidate *candidate, const struct run_report *report)
{
    size_t run = candidate->runs++;
    for (enum compare_metric metric = 0; metric < COMPARE_METRICS; metric++)
        if (metric != METRIC_ADJUSTED) /* we fit our own, and do not take the run's */
            candidate->series[metric].values[run] =
                take_value(&candidate->series[metric], metric, &report->figures);
    for (size_t covariate = 0; covariate < COVARIATES; covariate++)
        candidate->readings[covariate][run] = read_covariate(&report->figures, covariate);
    estimate_cycles(candidate, run);
    candidate->exit_codes[run] = report->ending.exit_code;

    for (enum disturbance kind = 0; kind < DISTURBANCES; kind++) {
        if (!report->warnings[kind])
            continue;
        candidate->disturbed[run] = true;
        if (candidate->warnings[kind].runs++ == 0)
            candidate->warnings[kind].first = must(strdup(report->warnings[kind]));
    }
}

void candidate_mark_outliers(struct candidate *candidate)
{
    if (candidate->runs < MIN_RUNS_FOR_OUTLIERS)
        return;
    const double *times = candidate->series[METRIC_WALL].values;
    double median = median_of(times, candidate->runs);
    double *offsets = must(calloc(candidate->runs, sizeof *offsets));
    for (size_t run = 0; run < candidate->runs; run++)
        offsets[run] = fabs(times[run] - median);
    double limit = median + fmax(OUTLIER_DEVIATIONS * median_of(offsets, candidate->runs),
                                 OUTLIER_SHARE * median);
    free(offsets);

    for (size_t run = 0; run < candidate->runs; run++)
        candidate->disturbed[run] |= times[run] > limit;
}

struct running_stats candidate_stats(const struct candidate *candidate, enum compare_metric metric)
{
    const double *values = candidate->series[metric].values;
    struct running_stats stats = {0};
    for (size_t run = 0; run < candidate->runs; run++)
        if (!isnan(values[run]))
            running_stats_add(&stats, values[run]);
    return stats.count ? stats : (struct running_stats){.mean = NAN, .min = NAN, .max = NAN};
}

struct figure candidate_median(const struct candidate *candidate, enum compare_metric metric)
{
    const struct metric_series *series = &candidate->series[metric];
    struct running_stats stats = candidate_stats(candidate, metric);
    return (struct figure){
        .record = series->record,
        .value = median_of(series->values, candidate->runs),
        .low = NAN,
        .high = NAN,
        .deviation = running_stats_stddev(&stats),
    };
}
