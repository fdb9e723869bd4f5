/* The power of one CPU as a function of its load:
 *
 *     watts(busy) + clock_watts(busy) * (clock / reference) ^ exponent + energy of the events
 *
 * Both functions of busy time are linear between the knots. */
#pragma once

#include <stdbool.h>

enum { CURVE_KNOTS = 7 };
extern const double curve_knots_pct[CURVE_KNOTS];

/* Percent, MHz, and events per second on each CPU. */
enum power_input { INPUT_BUSY, INPUT_CLOCK, INPUT_INSTRUCTIONS, INPUT_CACHE_MISSES, POWER_INPUTS };
#define INPUT_BIT(input) (1U << (input))

extern const struct input_name {
    const char *quantity; /* of its meter */
    const char *key;      /* in a model's file */
    const char *words;    /* in a message */
} input_names[POWER_INPUTS];

struct bounds {
    double low, high;
};

/* No range reaches further than this factor from the estimate. */
#define WIDEST_RANGE 1000.0

struct power_curve {
    unsigned inputs; /* the INPUT_BITs of those that it needs */
    double watts[CURVE_KNOTS], clock_watts[CURVE_KNOTS];
    double reference_mhz, clock_exponent;
    double instruction_j, cache_miss_j;

    double error_pct;    /* the mean, on data that it was not fitted to */
    struct bounds range; /* as multiples of the estimate */
};

/* The bits of the inputs that are not NAN. A machine that is nearly idle needs no clock. */
unsigned known_inputs(const double inputs[POWER_INPUTS]);

/* How much of the stretch from this knot to the next is below `busy_pct`, from 0 to 1. */
double segment_share(int knot, double busy_pct);

double clock_factor(const struct power_curve *curve, double clock_mhz);
double curve_watts(const struct power_curve *curve, const double inputs[POWER_INPUTS]);
