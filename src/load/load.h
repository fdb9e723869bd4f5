/* The state common to both kinds of load: one trigger (single_trigger.c), or the replay of a
 * profile (replay.c). */
#pragma once

#include "base/statistics.h"
#include "client/accumulator.h"
#include "client/connection.h"
#include "load/profile.h"
#include "load/worker_pool.h"

struct load_outcome {
    struct prony_load_result result;
    size_t event;
    struct running_stats ratios; /* result over target, for each second of a replay */
};

struct prony_load {
    struct machine machine;
    struct worker_placement placement;
    struct worker_pool pool;
    int64_t duration_ns; /* 0 for no time limit */

    /* Samples the machine's meters during the run; both may be zeroed. */
    struct connection connection;
    struct board_accumulator frames;

    void *state;
    int (*run)(struct prony_load *load); /* runs the pool, and fills the outcomes */
    void (*release)(void *state);
    atomic_bool has_run, is_stopped;

    struct load_outcome outcomes[PRONY_MAX_EVENTS];
    size_t outcome_count;
    double seconds;
    double clock_mhz; /* used by a replay to convert cycles to time; else NAN */
    double work_s;    /* what a replay got done, in seconds of the original at full load */
};

/* The counted total, or the triggers' own estimate where there is no counter. */
static inline double load_result_events(const struct prony_load_result *result)
{
    return result->counted_by ? result->counted : result->expected;
}

/* Allocates the common part of a load, and copies the caller's options to this version's size. */
int load_new(const struct prony_load_options *given, struct prony_load_options *options,
             struct prony_load **load);

/* Samples these meters during the run. The globs must outlive the load. */
int load_sample(struct prony_load *load, const char *const *globs);

/* The time at which workers that are behind schedule are stopped. */
int64_t load_deadline(const struct prony_load *load);

/* The meter that counts this event for the whole machine, or NULL. */
const char *meter_of_event(size_t event);
#define MEMORY_CONTROLLER "the memory controller, whole machine"

/* Stores the load in *result if `status` is a success, and closes it otherwise. */
int load_return_or_close(struct prony_load *load, int status, struct prony_load **result);

/* Like prony_load_profile(), for a profile already read. `level_pct` replaces the level in the
 * options, and may be 0 for idle, or above MAX_LEVEL_PCT. */
int load_replay(const struct load_profile *profile, double level_pct,
                const struct prony_load_options *options, struct prony_load **load);
