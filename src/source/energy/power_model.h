/* A power model: curves for different sets of inputs, and what they were fitted to. */
#pragma once

#include "machine/tdp.h"
#include "source/energy/power_curve.h"

#include <stdint.h>

enum { MAX_CURVES = 8 };

struct power_model {
    struct platform platform;
    bool is_of_packages;              /* it gives the power of packages and DRAM, not of the wall */
    struct bounds seen[POWER_INPUTS]; /* of those that a curve needs */
    struct power_curve curves[MAX_CURVES]; /* the first needs only busy time */
    size_t curve_count;
};

/* Whether any curve needs this input, or the meters of this quantity. */
bool model_takes(const struct power_model *model, enum power_input input);
bool model_takes_meter(const struct power_model *model, const char *quantity);

/* The most accurate curve that needs no more than these inputs. */
const struct power_curve *best_curve(const struct power_model *model, unsigned inputs);

/* How often a model was used outside the inputs that it saw. Any thread may add to it. */
struct extrapolation {
    _Atomic uint64_t samples, outside[POWER_INPUTS];
};

/* Returns whether this sample is outside. */
bool extrapolation_add(struct extrapolation *count, const struct power_model *model,
                       const struct power_curve *curve, const double inputs[POWER_INPUTS]);

/* Wall power for each hardware thread. */
struct watts {
    double idle, full;
};

/* What the user has put in place of the built-in model. Zero is nothing. */
struct model_choice {
    struct watts watts;
    struct power_model fitted;
    struct extrapolation *extrapolation; /* receives the sampler's counts; may be NULL */
};

static inline bool model_is_chosen(const struct model_choice *choice)
{
    return choice->watts.full > 0 || choice->fitted.curve_count > 0;
}
