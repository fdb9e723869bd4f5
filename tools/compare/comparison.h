/* The runs of some commands, round by round. */
#pragma once

#include "compare/inference.h"
#include "measure/run_report.h"

enum { MAX_COMMANDS = 32, MAX_ROUNDS = 10000 };

enum aspect { ASPECT_WALL, ASPECT_CPU, ASPECT_CYCLES, ASPECT_ENERGY, ASPECT_CLOCK, ASPECTS };

struct aspect_names {
    const char *option, *words;
    const char *meters[4]; /* that may stand for it, best first; NULL-terminated */
};

extern const struct aspect_names aspect_names[ASPECTS];

/* One meter's value in each run; NAN in a run that lacked it. */
struct series {
    struct meter_record record; /* has no name until some run has had the meter */
    double *values;
};

/* One command against another, or against its own past. */
struct contrast {
    struct interval ratios[ASPECTS];
    double clock_share; /* of a real gap in time, that a real gap in clock explains; else 0 */
};

struct contender {
    char *command;
    size_t runs;
    struct series series[ASPECTS];

    bool *disturbed; /* for each run */
    struct {
        size_t runs;
        char *first;
    } warnings[DISTURBANCES];

    struct contrast to_leader, to_baseline;
    bool regressed;
};

struct comparison {
    struct contender *contenders;
    size_t count;
    enum aspect by; /* decides the verdict */
    uint64_t seed;
    bool shell; /* the commands ran through one */
    char processor[128];
    size_t cpus;

    size_t leader; /* took the least, though perhaps by chance */
    bool decided;  /* not by chance */

    const struct comparison *baseline; /* or NULL */
    double tolerance_pct;
};

/* Has room for so many runs. */
struct contender *comparison_add(struct comparison *comparison, const char *command, size_t room);
void comparison_free(struct comparison *comparison);

void contender_record(struct contender *contender, const struct run_report *report);

/* Marks the runs that took far longer than the others. */
void contender_mark_outliers(struct contender *contender);

/* The median of the runs; its value is NAN where none had the meter. */
struct figure contender_figure(const struct contender *contender, enum aspect aspect);
