#include "source/energy/power_curve.h"

#include <math.h>

#define NEARLY_IDLE_PCT 5

const double curve_knots_pct[CURVE_KNOTS] = {0, 5, 12.5, 25, 50, 75, 100};

const struct input_name input_names[POWER_INPUTS] = {
    [INPUT_BUSY] = {"busy_pct", "busy_pct", "busy time"},
    [INPUT_CLOCK] = {"clock_mhz", "clock_mhz", "clock frequency"},
    [INPUT_INSTRUCTIONS] = {"instructions", "instructions_per_cpu_s", "instructions"},
    [INPUT_CACHE_MISSES] = {"cache_misses", "cache_misses_per_cpu_s", "cache misses"},
};

unsigned known_inputs(const double inputs[POWER_INPUTS])
{
    unsigned known = inputs[INPUT_BUSY] < NEARLY_IDLE_PCT ? INPUT_BIT(INPUT_CLOCK) : 0;
    for (int input = 0; input < POWER_INPUTS; input++)
        known |= isnan(inputs[input]) ? 0 : INPUT_BIT(input);
    return known;
}

double segment_share(int knot, double busy_pct)
{
    double from = curve_knots_pct[knot], to = curve_knots_pct[knot + 1];
    return busy_pct <= from ? 0 : busy_pct >= to ? 1 : (busy_pct - from) / (to - from);
}

double clock_factor(const struct power_curve *curve, double clock_mhz)
{
    return clock_mhz > 0 ? pow(clock_mhz / curve->reference_mhz, curve->clock_exponent) : 1;
}

static double interpolate(const double at_knots[CURVE_KNOTS], double busy_pct)
{
    double value = at_knots[0];
    for (int knot = 0; knot + 1 < CURVE_KNOTS; knot++)
        value += (at_knots[knot + 1] - at_knots[knot]) * segment_share(knot, busy_pct);
    return value;
}

double curve_watts(const struct power_curve *curve, const double inputs[POWER_INPUTS])
{
    double watts = interpolate(curve->watts, inputs[INPUT_BUSY]);
    if (curve->inputs & INPUT_BIT(INPUT_CLOCK))
        watts += interpolate(curve->clock_watts, inputs[INPUT_BUSY]) *
                 clock_factor(curve, inputs[INPUT_CLOCK]);
    if (curve->inputs & INPUT_BIT(INPUT_INSTRUCTIONS))
        watts += curve->instruction_j * inputs[INPUT_INSTRUCTIONS];
    if (curve->inputs & INPUT_BIT(INPUT_CACHE_MISSES))
        watts += curve->cache_miss_j * inputs[INPUT_CACHE_MISSES];
    return watts;
}
