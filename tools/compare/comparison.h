/* The measurements of the commands being compared, and the results. */
#pragma once

#include "compare/confidence_interval.h"
#include "measure/run_report.h"

enum { MAX_COMMANDS = 32, MAX_ROUNDS = 10000 };

enum compare_metric {
    METRIC_WALL,
    METRIC_CPU,
    METRIC_CYCLES,
    METRIC_ENERGY,
    METRIC_CLOCK,
    COMPARE_METRICS
};

struct compare_metric_names {
    const char *option, *words;
    const char *meters[4]; /* alternatives, best first; NULL-terminated */
};

extern const struct compare_metric_names compare_metrics[COMPARE_METRICS];

/* One meter's value in each run; NAN in a run that lacked it. */
struct metric_series {
    struct meter_record record; /* unnamed until a run has the meter */
    double *values;
};

/* One command relative to another, or to its baseline. */
struct contrast {
    struct interval ratios[COMPARE_METRICS];
    double clock_share; /* fraction of a significant time difference due to the clock, or 0 */
};

struct candidate {
    char *command;
    size_t runs;
    struct metric_series series[COMPARE_METRICS];

    bool *disturbed; /* for each run */
    struct {
        size_t runs;
        char *first;
    } warnings[DISTURBANCES];

    struct contrast to_reference, to_baseline;
    bool regressed;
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
    double tolerance_pct;
};

/* Adds a command, with space for `capacity` runs. */
struct candidate *comparison_add(struct comparison *comparison, const char *command,
                                 size_t capacity);
void comparison_free(struct comparison *comparison);

void candidate_record(struct candidate *candidate, const struct run_report *report);

/* Marks the runs that took far longer than the others. */
void candidate_mark_outliers(struct candidate *candidate);

/* The median of the runs; its value is NAN where none had the meter. */
struct figure candidate_median(const struct candidate *candidate, enum compare_metric metric);
