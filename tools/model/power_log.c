#include "model/power_log.h"

#include "util/alloc.h"

#include <math.h>
#include <stdlib.h>

/* Anything outside these is a fault of the meter or of the file. */
static const struct bounds plausible_watts = {1e-3, 1e6};
static const struct bounds plausible[POWER_INPUTS] = {
    [INPUT_BUSY] = {0, 105},
    [INPUT_CLOCK] = {10, 1e5},
    [INPUT_INSTRUCTIONS] = {0, 1e12},
    [INPUT_CACHE_MISSES] = {0, 1e12},
};

static double within(struct bounds bounds, double value)
{
    return value >= bounds.low && value <= bounds.high ? value : NAN;
}

void power_log_add(struct power_log *log, struct power_sample sample)
{
    sample.inputs[INPUT_INSTRUCTIONS] /= (double)log->platform.cpus;
    sample.inputs[INPUT_CACHE_MISSES] /= (double)log->platform.cpus;
    for (int input = 0; input < POWER_INPUTS; input++)
        sample.inputs[input] = within(plausible[input], sample.inputs[input]);
    if (!isnan(sample.inputs[INPUT_BUSY]) && !isnan(within(plausible_watts, sample.watts)))
        *PUSH(log->samples, log->count) = sample;
}

void power_logs_free(struct power_logs *logs)
{
    for (size_t i = 0; i < logs->count; i++) {
        free(logs->items[i].name);
        free(logs->items[i].samples);
    }
    free(logs->items);
}
