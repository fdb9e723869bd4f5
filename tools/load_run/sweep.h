/* A profile, replayed at one level after another. */
#pragma once

#include "load/load.h"
#include "load/profile.h"
#include "measure/run_report.h"

struct level_report {
    double level_pct, throughput_pct; /* offered and carried, against the original's full load */
    double of_maximum_pct;            /* the level as given, if graduated; else NAN */
    double seconds, clock_mhz;
    size_t workers;
    struct load_outcome outcomes[PRONY_MAX_EVENTS];
    size_t outcome_count;
    bool reached, disturbed;

    double work;              /* billions of the events that `work_name` names */
    const char *energy_meter; /* from which the figures come */
    struct figures figures;
    const struct figure *power;             /* in `figures`; may be NULL */
    double cloned_power_w, power_error_pct; /* NAN unless both were measured */
};

/* Initialise to zero, except for the first three fields. */
struct sweep {
    const char *path;
    const struct load_profile *profile;
    struct prony_load_options options;

    double maximum_pct;         /* this machine's throughput; 0 unless the levels are graduated */
    struct load_profile steady; /* the profile at its mean rates, which graduated levels replay */

    char machine[128];
    size_t cpus;
    const char *work_name; /* NULL where the levels have no event in common */
    struct level_report *levels;
    size_t level_count;
    json_t *warnings;
    bool has_warned[DISTURBANCES];
    struct running_stats power_ratios; /* of the replay's power to the original's, at each level */
    int signal;                        /* that stopped it, or 0 */
    bool is_cut_short;                 /* by that, or by a failure */
};

/* Reads 50%, 25,50,100 or 10:100:10 into at most MAX_LEVELS percentages. */
int parse_levels(const char *text, double *levels, size_t *count);

/* Measures the highest throughput that the workers can sustain, by default one on every CPU. Later
 * levels are percentages of that. The options must have a duration. */
int sweep_find_maximum(struct sweep *sweep);

/* Replays one more level, and adds its report, unless a signal stopped it at the start. */
int sweep_level(struct sweep *sweep, double given_pct);
void sweep_free(struct sweep *sweep);

/* The errors of results against targets: the mean, the maximum and the coefficient of variation. */
struct error_summary {
    double mean_pct, max_pct, cv_pct;
};

struct error_summary summarize_errors(const struct running_stats *ratios);
