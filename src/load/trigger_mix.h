/* Solves for the amount of each trigger that produces a target mix of events, given the triggers'
 * side effects. */
#pragma once

#include "prony/load.h"

#include <stdbool.h>

/* Trigger i is the one for event i. */
struct trigger_mix {
    size_t size;
    double effects[PRONY_MAX_EVENTS][PRONY_MAX_EVENTS]; /* [event][trigger] */
    double weights[PRONY_MAX_EVENTS];                   /* of each event's error */
};

struct mix_method {
    const char *name;
    bool uses_feedback;
    void (*compose)(const struct trigger_mix *mix, const double *targets, double *amounts);
};

/* A NULL name selects the default method. */
int mix_method_find(const char *name, const struct mix_method **method);

/* Computes the events that these amounts of the triggers cause. */
void trigger_mix_apply(const struct trigger_mix *mix, const double *amounts, double *events);

/* Weights each error relative to the event's mean rate. A cheap event weighs less, so that a tiny
 * target, which other triggers overshoot, cannot hold those triggers back. */
void trigger_mix_set_weights(struct trigger_mix *mix, const double *mean_rates,
                             const double *costs);
