/* Estimates the time that contention cost a stack, from what the probes read while it ran. */
#pragma once

#include "client/slowdown.h"

#include <stdint.h>

/* The first of the slowdown's causes: the core, the cache and memory. */
enum { CONTENTION_CAUSES = CAUSE_CLOCK };

/* The sum of one cause's readings over some samples. A reading is the cause's term in the slowdown
 * model: CPU time is proportional to a power of it. */
struct reading_sum {
    uint64_t samples;
    double sum;
};

/* Over a whole run: the readings, and the levels at which they would have counted as contended. */
struct run_readings {
    struct reading_sum all;
    double contended_sum;
};

/* The reading above which the cause counts as contended; NAN if there were none. */
double usual_reading(const struct run_readings *run);

/* Sets the fraction of a stack's CPU time that is due to each cause. */
void contended_fractions(const struct run_readings run[CONTENTION_CAUSES],
                         const struct reading_sum stack[CONTENTION_CAUSES],
                         double fractions[CONTENTION_CAUSES]);

/* The name of the cause with the largest part; NULL if all are 0. */
const char *main_cause(const double parts[CONTENTION_CAUSES]);
