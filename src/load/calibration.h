/* What each trigger costs on this machine, and what it does to every other count. */
#pragma once

#include "load/crew.h"

struct calibration {
    double cost_ns;                   /* CPU time for one event */
    double effects[PRONY_MAX_EVENTS]; /* events of each kind for one of its own */
    uint64_t measured;                /* the set of those that are not from its model */
};

/* The trigger as a replay uses it, and as it is calibrated. */
struct loadout mixing_loadout(size_t event);

/* Measures, unless that has been done and stored. It fills only the measured effects. Nothing else
 * in the process should be busy. */
int calibration_measure(struct calibration *calibration, size_t event,
                        const struct machine *machine, const struct placement *placement);

/* Takes the other effects from the model that the trigger declared when it was opened. */
void calibration_complete(struct calibration *calibration, const struct armed *armed);

/* Both of those, for a caller with no crew. */
int calibration_of(struct calibration *calibration, size_t event, const struct machine *machine,
                   const struct placement *placement);
