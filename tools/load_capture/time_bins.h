/* Samples of meters, accumulated in time bins of equal width. Memory is bounded: when the bins run
 * out, they are downsampled by merging adjacent pairs. */
#pragma once

#include "board/format.h"

enum { MAX_BINS = 3600 };

struct binned_meter {
    struct meter_record record;
    double last_s, last; /* the latest known sample; NAN before the first */

    /* A counter's increase or a gauge's integral in each bin, and the seconds that it covers. */
    double sums[MAX_BINS], seconds[MAX_BINS];
};

/* Initialise to zero, except for the bin width `step_s`. Times count from 0. */
struct time_bins {
    double step_s, end_s;
    struct binned_meter **meters;
    size_t count;
};

struct binned_meter *time_bins_add_meter(struct time_bins *bins, const struct meter_record *record);
void time_bins_free(struct time_bins *bins);

/* Adds a sample: a gauge's value or a counter's total. NAN is ignored. */
void time_bins_add_sample(struct time_bins *bins, struct binned_meter *binned, double time_s,
                          double value);

/* Spreads an amount evenly over an interval of `values`, which is a meter's sums or seconds. */
void time_bins_spread(struct time_bins *bins, double *values, double from_s, double to_s,
                      double amount);

/* NULL unless the meter had two known samples. */
struct binned_meter *time_bins_find(const struct time_bins *bins, const char *name);

/* A counter's rate or a gauge's mean over bins `first` to `last`; NAN if they hold no data. */
double binned_meter_rate(const struct binned_meter *binned, size_t first, size_t last);
