/* A profile, replayed at one level after another. */
#pragma once

#include "load/load.h"
#include "load/profile.h"
#include "output/figures.h"

/* A unit of work is this many instructions, cycles or other events. */
#define WORK_UNIT 1e9

struct level_report {
    double level_pct, seconds, clock_mhz;
    size_t workers;
    struct load_outcome outcomes[PRONY_MAX_EVENTS];
    size_t outcome_count;
    bool reached;

    double work;              /* in units */
    const char *energy_meter; /* from which the figures come */
    struct figures figures;
    const struct figure *power, *energy_per_work; /* in `figures`; each may be NULL */
    double cloned_power_w, power_error_pct;       /* NAN unless both were measured */
};

/* Initialise to zero, except for the first three fields. */
struct sweep {
    const char *path;
    const struct load_profile *profile;
    struct prony_load_options options;

    char machine[128];
    const char *work_name; /* NULL where the levels have no event in common */
    char work_unit[128];   /* "billion cycles", or the like */
    struct level_report *levels;
    size_t level_count;
    json_t *warnings;
    struct running_stats power_ratios; /* of the replay's power to the original's, at each level */
    int signal;                        /* that stopped it, or 0 */
};

/* Reads 50%, 25,50,100 or 10:100:10 into at most MAX_LEVELS percentages. */
int parse_levels(const char *text, double *levels, size_t *count);

/* Replays one more level, and adds its report, unless a signal stopped it at the start. */
int sweep_level(struct sweep *sweep, double level_pct);
void sweep_free(struct sweep *sweep);

/* The errors of results against targets: the mean, the maximum and the coefficient of variation. */
struct error_summary {
    double mean_pct, max_pct, cv_pct;
};

struct error_summary summarize_errors(const struct running_stats *ratios);

json_t *sweep_to_json(const struct sweep *sweep);
