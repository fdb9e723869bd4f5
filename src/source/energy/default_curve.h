/* The built-in model's coefficients, which bench/power_derive.py generates. */
#pragma once

#include "machine/tdp.h"
#include "source/energy/power_curve.h"

/* A machine's wall power for each watt of its processors' TDP. */
extern const double watts_per_tdp[CURVE_KNOTS];

/* 90% prediction intervals, as multiples of the estimate. */
extern const struct bounds default_ranges[TDP_BASES];
