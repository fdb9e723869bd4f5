/* Measures each trigger's CPU cost on this machine, and its side effects on the other events. */
#pragma once

#include "load/worker_pool.h"

struct calibration {
    double cost_ns;                   /* CPU time per event */
    double effects[PRONY_MAX_EVENTS]; /* events of each kind per event of its own */
    uint64_t measured;                /* EVENT_BIT set of the effects not modelled */
};

/* The configuration in which a trigger is both calibrated and replayed. */
struct trigger_config replay_trigger_config(size_t event);

/* The same for a level that was probed, whose loads depend on each other. */
struct trigger_config probed_trigger_config(size_t event);

/* Measures, unless the result is cached. Fills only the measured effects. Nothing else in the
 * process should be busy. */
int calibration_measure(struct calibration *calibration, struct trigger_config config,
                        const struct machine *machine, const struct worker_placement *placement);

/* Takes the other effects from the model that the trigger declared when it was opened. */
void calibration_complete(struct calibration *calibration, const struct trigger_instance *instance);

/* calibration_measure() and calibration_complete(), for a caller with no worker pool. */
int calibration_run(struct calibration *calibration, size_t event, const struct machine *machine,
                    const struct worker_placement *placement);
