/* How much of each trigger makes a wanted mix of events, given their side effects. */
#pragma once

#include "prony/load.h"

#include <stdbool.h>

/* Trigger i is the one for event i. */
struct mixture {
    size_t size;
    double effects[PRONY_MAX_EVENTS][PRONY_MAX_EVENTS]; /* [event][trigger] */
    double weights[PRONY_MAX_EVENTS];                   /* of an error of one event */
};

struct method {
    const char *name;
    bool uses_feedback;
    void (*compose)(const struct mixture *mixture, const double *wanted, double *amounts);
};

/* NULL gives the default. */
int method_find(const char *name, const struct method **method);

/* The events that those amounts of the triggers cause. */
void mixture_apply(const struct mixture *mixture, const double *amounts, double *events);

/* Errors count relative to each event's usual amount. An event that costs little counts for less,
 * so that a trace of it, which other triggers overshoot, cannot hold those back. */
void mixture_weigh(struct mixture *mixture, const double *usual, const double *costs);
