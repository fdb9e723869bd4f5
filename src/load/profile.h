/* A load profile: rates of work over time, at one or more levels. docs/formats.md has the format.
 */
#pragma once

#include "load/core_speed.h"
#include "prony/load.h"

#include <jansson.h>

enum { LOAD_PROFILE_VERSION = 2, MAX_LEVELS = 101, MAX_STEPS = 100000, MAX_LEVEL_PCT = 1000 };

#define MIN_LEVEL_PCT 0.1
#define MIN_STEP_S    0.001
#define MAX_STEP_S    86400.0
#define MAX_RATE      1e14
#define MAX_POWER_W   1e6

/* A step's rates are indexed by event, followed by these. Stall cycles are the part of the user
 * cycles that the step's cache and memory events stand for. */
enum { USER_CYCLES = PRONY_MAX_EVENTS, SYSTEM_CYCLES, STALL_CYCLES, LOAD_QUANTITIES };

struct load_step {
    double seconds;
    double rates[LOAD_QUANTITIES]; /* per second, summed over all workers */
};

enum { STALL_PCT, MEMORY_TRAFFIC, CACHE_FOOTPRINT, PROBED_ESTIMATES };

struct probed_estimate {
    double value, low, high;
};

/* The keys of a level's "probed" object. */
extern const char *const probed_estimate_keys[PROBED_ESTIMATES];

struct load_level {
    double level_pct;
    size_t workers;
    double power_w; /* measured by a sensor; else NAN */
    struct load_step *steps;
    size_t step_count;

    /* Since version 2. */
    struct core_speed core;
    bool is_probed;
    struct probed_estimate estimates[PROBED_ESTIMATES];
};

struct load_profile {
    struct load_level *levels; /* ascending; there is at least one */
    size_t level_count;
    json_t *document;
};

/* The error names the file and the field. Free the profile even after a failure. */
int load_profile_read(struct load_profile *profile, const char *path);
void load_profile_free(struct load_profile *profile);

/* NULL for an index that no trigger uses. */
const char *load_quantity_name(size_t quantity);

/* Scales the profile's nearest level to `level_pct`. Each mean rate is interpolated linearly
 * between the levels on either side, or scaled in proportion outside them. Free its steps. */
int load_level_at(const struct load_profile *profile, double level_pct, struct load_level *level);

/* Returns the level's total duration and its mean rates. */
struct load_step load_level_mean(const struct load_level *level);
