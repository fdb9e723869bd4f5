#include "compare/adjustment.h"

#include "base/text.h"
#include "compare/regression.h"
#include "util/alloc.h"

#include <stdlib.h>

enum { FOLDS = 10, ALL_COVARIATES = (1 << COVARIATES) - 1 };
_Static_assert((int)COVARIATES == (int)MAX_COVARIATES, "the regression takes them all");

#define MIN_READ_SHARE 0.5 /* of the runs */

/* Two commands whose numbers of busy CPUs differ by this factor load the machine differently. */
#define PARALLELISM_FACTOR 1.2

/* The chance that interleaved commands are wrongly found to move the readings. */
#define BALANCE_ALPHA 0.02

/* The standard error of a slope when it is carried to another state of the machine, as a share. */
#define EXTRAPOLATION_ERROR 0.1

/* The exponent of each reading in a command's CPU time, over the programs that we have measured. */
static const struct slope_prior usual_slopes[COVARIATES] = {
    [COVARIATE_SHARING] = {0.58, 0.15}, [CAUSE_CORE] = {0.1, 0.25}, [CAUSE_CACHE] = {0.12, 0.1},
    [CAUSE_MEMORY] = {0.25, 0.15},      [CAUSE_CLOCK] = {1, 0.3},
};

/* The runs of one or two commands, each a group. */
struct run_sample {
    struct observation *runs;
    size_t count, groups;
    size_t starts[MAX_GROUPS + 1];
    double means[MAX_GROUPS][COVARIATES]; /* of the logarithms of the readings */
    struct slope_prior priors[COVARIATES];
};

/* NAN if too few runs have the reading. */
static double mean_log_reading(const struct candidate *candidate, size_t covariate)
{
    struct running_stats stats = {0};
    for (size_t run = 0; run < candidate->runs; run++)
        if (candidate->readings[covariate][run] > 0)
            running_stats_add(&stats, log(candidate->readings[covariate][run]));
    return (double)stats.count > MIN_READ_SHARE * (double)candidate->runs ? stats.mean : NAN;
}

bool can_adjust(const struct candidate *candidate)
{
    return !isnan(mean_log_reading(candidate, CAUSE_CORE));
}

/* A run that lacks a reading gets the mean, and so is not adjusted for it. */
static void add_group(struct run_sample *sample, const struct candidate *candidate)
{
    size_t group = sample->groups++;
    double *means = sample->means[group];
    for (size_t covariate = 0; covariate < COVARIATES; covariate++) {
        if (isnan(means[covariate] = mean_log_reading(candidate, covariate))) {
            means[covariate] = 0;
            sample->priors[covariate] = (struct slope_prior){0};
        }
    }
    for (size_t run = 0; run < candidate->runs; run++) {
        struct observation *one = PUSH(sample->runs, sample->count);
        *one = (struct observation){log(candidate->series[METRIC_CPU].values[run]), .group = group};
        one->is_held_out = !isfinite(one->y);
        for (size_t covariate = 0; covariate < COVARIATES; covariate++) {
            double reading = candidate->readings[covariate][run];
            one->x[covariate] = reading > 0 ? log(reading) : means[covariate];
        }
    }
    sample->starts[sample->groups] = sample->count;
}

/* `used` has a bit for each covariate. `other` may be NULL. */
static struct run_sample sample_of(const struct candidate *one, const struct candidate *other,
                                   unsigned used)
{
    struct run_sample sample = {0};
    for (size_t covariate = 0; covariate < COVARIATES; covariate++)
        if (used & 1U << covariate)
            sample.priors[covariate] = usual_slopes[covariate];
    add_group(&sample, one);
    if (other)
        add_group(&sample, other);
    return sample;
}

/* Leaves one group, of the differences within each round. Those cancel slow changes already, so the
 * slopes are then fitted to the noise that remains. */
static void take_differences(struct run_sample *sample)
{
    sample->count = sample->starts[1];
    for (size_t run = 0; run < sample->count; run++) {
        struct observation *from = &sample->runs[run], *to = from + sample->count;
        from->y = to->y - from->y;
        for (size_t covariate = 0; covariate < COVARIATES; covariate++)
            from->x[covariate] = to->x[covariate] - from->x[covariate];
    }
    for (size_t covariate = 0; covariate < COVARIATES; covariate++) {
        sample->means[1][covariate] -= sample->means[0][covariate];
        sample->means[0][covariate] = 0;
    }
}

static size_t fold_of(const struct run_sample *sample, size_t index)
{
    return (index - sample->starts[sample->runs[index].group]) % FOLDS;
}

/* What the machine added to each run, relative to the first group's mean readings. The slopes for a
 * run are fitted without its round (cross-fitting), so that overfitting cannot narrow an interval.
 */
static double *machine_effects(struct run_sample *sample)
{
    double *effects = must(calloc(sample->count + 1, sizeof *effects));
    for (size_t fold = 0; fold < FOLDS; fold++) {
        for (size_t i = 0; i < sample->count; i++)
            sample->runs[i].is_held_out =
                fold_of(sample, i) == fold || !isfinite(sample->runs[i].y);
        struct linear_fit fit = regression_fit(sample->runs, sample->count, sample->priors);
        for (size_t i = 0; i < sample->count; i++)
            if (fold_of(sample, i) == fold)
                effects[i] = regression_predict(&fit, sample->runs[i].x) -
                             regression_predict(&fit, sample->means[0]);
    }
    for (size_t i = 0; i < sample->count; i++)
        sample->runs[i].is_held_out = !isfinite(sample->runs[i].y);
    return effects;
}

/* How many CPUs it keeps busy. Waiting for a CPU lowers that, so this is the upper quartile. */
static double parallelism_of(const struct candidate *candidate)
{
    double *ratios = must(calloc(candidate->runs + 1, sizeof *ratios));
    for (size_t run = 0; run < candidate->runs; run++)
        ratios[run] = fmax(1, candidate->series[METRIC_CPU].values[run] /
                                  candidate->series[METRIC_WALL].values[run]);
    sort_doubles(ratios, candidate->runs);
    double parallelism = quantile(ratios, candidate->runs, 0.75);
    free(ratios);
    return parallelism;
}

/* Any command moves the cache reading. The memory probe pauses only one thread, so the others'
 * traffic moves that reading. */
static unsigned covariates_between(double parallelism)
{
    return 1U << CAUSE_CORE | 1U << COVARIATE_SHARING | 1U << CAUSE_CLOCK |
           (parallelism < PARALLELISM_FACTOR ? 1U << CAUSE_MEMORY : 0);
}

/* In a random order, both commands meet the same machine on average. So a lasting difference in
 * what the readings predict is their own doing. */
static bool is_unbalanced(double *effects, size_t rounds)
{
    struct interval shift = paired_shift(effects, rounds, BALANCE_ALPHA);
    return shift.low > 0 || shift.high < 0;
}

static void estimate_shift(const struct run_sample *sample, struct adjustment *adjustment)
{
    double change[COVARIATES];
    for (size_t covariate = 0; covariate < COVARIATES; covariate++)
        change[covariate] = sample->means[1][covariate] - sample->means[0][covariate];
    struct linear_fit fit = regression_fit(sample->runs, sample->count, sample->priors);
    adjustment->shift = regression_predict(&fit, change);
    adjustment->shift_error =
        hypot(sqrt(regression_variance(&fit, change)), EXTRAPOLATION_ERROR * adjustment->shift);
}

struct adjustment adjust_pair(const struct candidate_pair *pair)
{
    if (!can_adjust(pair->from) || !can_adjust(pair->to))
        return (struct adjustment){OBSTACLE_NO_READINGS};
    if (pair->processors_differ)
        return (struct adjustment){OBSTACLE_PROCESSOR};
    double one = parallelism_of(pair->from), other = parallelism_of(pair->to);
    if (fmax(one, other) > PARALLELISM_FACTOR * fmin(one, other))
        return (struct adjustment){OBSTACLE_PARALLELISM};

    struct run_sample sample =
        sample_of(pair->from, pair->to, covariates_between(fmax(one, other)));
    double *logs = must(calloc(sample.count + 1, sizeof *logs));
    for (size_t i = 0; i < sample.count; i++)
        logs[i] = sample.runs[i].y;
    struct adjustment adjustment = {OBSTACLE_NONE, logs, logs + pair->from->runs};

    if (pair->interleaved)
        take_differences(&sample);
    double *effects = machine_effects(&sample);
    for (size_t i = 0; i < sample.count; i++)
        (pair->interleaved ? adjustment.to : logs)[i] -= effects[i];
    if (pair->interleaved && is_unbalanced(effects, sample.count))
        adjustment.obstacle = OBSTACLE_IMBALANCE;
    else
        estimate_shift(&sample, &adjustment);
    free(effects);
    free(sample.runs);
    return adjustment;
}

void adjustment_free(struct adjustment *adjustment)
{
    free(adjustment->from);
    *adjustment = (struct adjustment){0};
}

void candidate_adjust(struct candidate *candidate, double shift)
{
    struct metric_series *series = &candidate->series[METRIC_ADJUSTED];
    if (!can_adjust(candidate))
        return;
    struct run_sample sample = sample_of(candidate, NULL, ALL_COVARIATES);
    double *effects = machine_effects(&sample);
    for (size_t run = 0; run < candidate->runs; run++)
        series->values[run] = exp(sample.runs[run].y - effects[run] - shift);
    free(effects);
    free(sample.runs);

    struct running_stats stats = candidate_stats(candidate, METRIC_ADJUSTED);
    double margin = 2 * running_stats_stddev(&stats) / stats.mean / sqrt((double)stats.count);
    meter_record_init(&series->record, SCOPE(CMD, 0), "adjusted_cpu_estimate_s");
    series->record.quality = PRONY_ESTIMATED;
    series->record.low = exp(-margin);
    series->record.high = exp(margin);
    text_copy(series->record.source, sizeof series->record.source, "covariates");
    text_copy(series->record.note, sizeof series->record.note,
              "at the contention of the runs it is compared with");
}
