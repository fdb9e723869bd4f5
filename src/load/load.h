/* What every kind of load has. Its own plan is in single.c or replay.c. */
#pragma once

#include "board/span.h"
#include "load/crew.h"
#include "sampler/sampler.h"

struct load_outcome {
    struct prony_load_result result;
    size_t event;
    struct running_stats ratios; /* result over target, for each second of a replay */
};

struct prony_load {
    struct machine machine;
    struct placement placement;
    struct crew crew;
    int64_t duration_ns; /* 0 for as long as it takes */

    /* The machine's meters while it runs; the sampler may be NULL. */
    struct sampler *sampler;
    struct span span;

    void *plan;
    int (*run)(struct prony_load *load); /* starts and finishes the crew, and fills the outcomes */
    void (*release)(void *plan);
    atomic_bool has_run, is_stopped;

    struct load_outcome outcomes[PRONY_MAX_EVENTS];
    size_t outcome_count;
    double seconds;
    double clock_mhz; /* at which a replay turned cycles into time; else NAN */
};

/* As counted, or else as reckoned. */
static inline double events_made(const struct prony_load_result *result)
{
    return result->counted_by ? result->counted : result->expected;
}

/* A load with no plan yet, and the caller's options at our size. */
int load_new(const struct prony_load_options *given, struct prony_load_options *options,
             struct prony_load **load);

/* Has these meters sampled during the run. The globs must outlive the load. */
int load_sample(struct prony_load *load, const char *const *globs);

/* The moment after which a worker that is behind gives up. */
int64_t load_deadline(const struct prony_load *load);

/* The meter that counts this event for the whole machine, or NULL. */
const char *meter_of_event(size_t event);
#define MEMORY_CONTROLLER "the memory controller, whole machine"

/* Gives *result the load after a success, and closes it after a failure. */
int load_hand_over(struct prony_load *load, int status, struct prony_load **result);
