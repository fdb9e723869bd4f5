/* A load profile: rates of work over time, at one or more levels. docs/replay.md has the format. */
#pragma once

#include "prony/load.h"

#include <jansson.h>
#include <stdbool.h>

enum { LOAD_PROFILE_VERSION = 1, MAX_LEVELS = 101, MAX_STEPS = 100000, HIGHEST_LEVEL_PCT = 1000 };

#define LOWEST_LEVEL_PCT 0.1
#define SHORTEST_STEP_S  0.001
#define LONGEST_STEP_S   86400.0
#define HIGHEST_RATE     1e14
#define HIGHEST_POWER_W  1e6

/* A step's rates are those of the events, and then these. */
enum { USER_CYCLES = PRONY_MAX_EVENTS, SYSTEM_CYCLES, LOAD_QUANTITIES };

struct load_step {
    double seconds;
    double rates[LOAD_QUANTITIES]; /* for each second, over all workers */
};

struct load_level {
    double level_pct;
    size_t workers;
    double power_w; /* as a sensor measured it; else NAN */
    struct load_step *steps;
    size_t step_count;
};

struct load_profile {
    struct load_level *levels; /* rising; there is at least one */
    size_t level_count;
    json_t *document;
};

/* The error names the file and the field. Free the profile even after a failure. */
int load_profile_read(struct load_profile *profile, const char *path);
void load_profile_free(struct load_profile *profile);

/* NULL past the last event, and for the unused places after it. */
const char *load_quantity_name(size_t quantity);

/* The level nearest to this one, scaled: each mean rate lies on the line between those of the
 * levels on either side, or else in proportion. Free its steps. */
int load_level_at(const struct load_profile *profile, double level_pct, struct load_level *level);

/* Its length, and its mean rates. */
struct load_step load_level_mean(const struct load_level *level);
