/* Fits one curve to samples, by non-negative least squares on the relative error. */
#pragma once

#include "model/power_log.h"

#include <stdint.h>

#define NO_FOLD SIZE_MAX

/* Every sample has the curve's inputs, and its watts are those of one CPU. */
struct sample_list {
    struct power_sample *items;
    size_t count;
};

/* Sets the coefficients of a curve whose inputs, reference clock and exponent are given. */
void fit_curve(struct power_curve *curve, const struct sample_list *samples, size_t held_out_fold);
