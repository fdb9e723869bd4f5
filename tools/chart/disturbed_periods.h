/* Finds the periods of a recording in which `prony stat` would have warned of a disturbance. */
#pragma once

#include "output/json.h"

#include <stdbool.h>

/* What a meter indicates. Those from INDICATOR_CLOCK on are also causes of a disturbance. */
enum indicator {
    INDICATOR_NONE,
    INDICATOR_BUSY,
    INDICATOR_CLOCK,
    INDICATOR_STEAL,
    INDICATOR_QUOTA,
    INDICATOR_HEAT,
    INDICATOR_SWAP,
    INDICATOR_MEMORY,
    INDICATOR_NEIGHBOUR,
    INDICATOR_CORE,
    INDICATOR_COUNT
};

enum { MAX_PERIODS = 512 };

/* Start it zeroed. Samples are evaluated in windows of about a second, since the kernel's tick
 * makes shorter ones noisy. */
struct disturbed_periods {
    struct indicator_sum {
        double from_s, to_s, sum;
        size_t count;
    } pending[INDICATOR_COUNT];
    bool has_pending;
    double since_s, highest_mhz;

    struct disturbed_period {
        double from_s, to_s;
    } periods[INDICATOR_COUNT][MAX_PERIODS];
    size_t counts[INDICATOR_COUNT];
};

enum indicator indicator_of(const char *meter_name);

/* Adds a level or a rate that held between two times. */
void disturbances_add(struct disturbed_periods *self, enum indicator indicator, double from_s,
                      double to_s, double level, size_t cpu_count);

/* Evaluates and clears the pending samples. */
void disturbances_evaluate(struct disturbed_periods *self, size_t cpu_count);

void disturbances_forget_before(struct disturbed_periods *self, double time_s);

/* An array of cause, from_s and to_s. */
json_t *disturbances_to_json(const struct disturbed_periods *self);
