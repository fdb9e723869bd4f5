/* The measurements of the commands being compared, and the results. */
#pragma once

#include "base/statistics.h"
#include "client/slowdown.h"
#include "compare/confidence_interval.h"
#include "measure/run_report.h"

enum { MAX_COMMANDS = 32, MAX_ROUNDS = 10000 };

enum compare_metric {
    METRIC_WALL,
    METRIC_CPU,
    METRIC_ADJUSTED,
    METRIC_CYCLES,
    METRIC_ENERGY,
    METRIC_CLOCK, /* from here on, they cannot decide a comparison */
    METRIC_USER,
    METRIC_SYSTEM,
    METRIC_MEMORY,
    COMPARE_METRICS
};

struct compare_metric_names {
    const char *option, *words;
    const char *meters[4]; /* alternatives, best first; NULL-terminated */
};

extern const struct compare_metric_names compare_metrics[COMPARE_METRICS];

/* The covariates are slowdown_reading() of each cause, and then the share of the time in which the
 * core was shared. That predicts best, but depends on a quiet level that a machine may not show. */
enum { COVARIATE_SHARING = SLOWDOWN_CAUSES, COVARIATES };

const char *covariate_name(size_t covariate);

/* One meter's value in each run; NAN in a run that lacked it. */
struct metric_series {
    struct meter_record record; /* unnamed until a run has the meter */
    double *values;
};

/* Why a difference in CPU time was not adjusted for the state of the machine. */
enum adjustment_obstacle {
    OBSTACLE_NONE,
    OBSTACLE_NO_READINGS,
    OBSTACLE_PROCESSOR,   /* the baseline's readings are of another one */
    OBSTACLE_PARALLELISM, /* one command keeps more CPUs busy */
    OBSTACLE_IMBALANCE,   /* one command moves the readings itself */
};

/* One command relative to another, or to its baseline. */
struct contrast {
    struct interval ratios[COMPARE_METRICS];
    double clock_share;   /* fraction of a significant time difference due to the clock, or 0 */
    double machine_shift; /* the part of the CPU times' log ratio that the adjustment removed */
    enum adjustment_obstacle obstacle;
};

struct candidate {
    char *command;
    char *name, *input, *setup, *prepare, *cleanup; /* each may be NULL */
    json_t *parameters;                             /* names and values; may be NULL */

    size_t runs;
    int *exit_codes; /* for each run */
    struct metric_series series[COMPARE_METRICS];
    double *readings[COVARIATES]; /* for each run; above 0, or NAN */

    bool *disturbed; /* for each run */
    struct {
        size_t runs;
        char *first;
    } warnings[DISTURBANCES];

    struct contrast to_reference, to_baseline, to_first;
    bool regressed;
};

/* Two sets of runs to test against each other, with a false-positive rate of `alpha`. */
struct candidate_pair {
    const struct candidate *from, *to;
    bool interleaved, processors_differ;
    double alpha;
};

struct comparison {
    struct candidate *candidates;
    size_t count;
    enum compare_metric by; /* the metric that is tested */
    uint64_t seed;
    bool shell; /* the commands ran through one */
    char processor[128];
    size_t cpus;

    size_t reference; /* the best command, though perhaps by chance */
    bool has_winner;  /* the reference is significantly better than all others */

    const struct comparison *baseline; /* or NULL */
    bool against_first;                /* the first command serves as the baseline */
    double tolerance_pct;
};

/* Adds a command, with space for `capacity` runs. */
struct candidate *comparison_add(struct comparison *comparison, const char *command,
                                 size_t capacity);
void comparison_free(struct comparison *comparison);

/* Whether it tests for regressions. */
static inline bool comparison_is_gate(const struct comparison *comparison)
{
    return comparison->baseline || comparison->against_first;
}

/* The command against the baseline, else the first command, else the best; NULL against itself. */
const struct contrast *reported_contrast(const struct comparison *comparison, size_t index);

/* NULL equals only NULL. */
static inline bool same_text(const char *one, const char *other)
{
    return one && other ? strcmp(one, other) == 0 : one == other;
}

static inline const char *candidate_label(const struct candidate *candidate)
{
    return candidate->name ? candidate->name : candidate->command;
}

void candidate_record(struct candidate *candidate, const struct run_report *report);

/* Marks the runs that took far longer than the others. */
void candidate_mark_outliers(struct candidate *candidate);

/* Of the runs that had the meter. With none, the mean and the extremes are NAN. */
struct running_stats candidate_stats(const struct candidate *candidate, enum compare_metric metric);

/* The median of the runs; its value is NAN where none had the meter. */
struct figure candidate_median(const struct candidate *candidate, enum compare_metric metric);
