/* Confidence intervals for the difference between two sets of measurements. `alpha` is the
 * probability that an interval misses the true value. Unknown values are NAN. */
#pragma once

#include <stddef.h>

struct interval {
    double value, low, high;
};

/* The Hodges-Lehmann estimate of paired differences, with the interval of Wilcoxon's signed-rank
 * test, which assumes only symmetric noise. With too few pairs for ranks to reach `alpha`, it uses
 * Student's t. May sort `differences`. */
struct interval paired_shift(double *differences, size_t count, double alpha);

/* The difference between two time series, by the method of batch means. Adjacent values are
 * autocorrelated, so each series is reduced to the medians of at most ten batches.
 * `common_error` is the standard error of any correction that all the values share. */
struct interval series_shift(const double *before, size_t before_count, const double *after,
                             size_t after_count, double common_error, double alpha);

/* The rank, from either end, of the Walsh averages that bound the interval; 0 if there is none. */
size_t signed_rank_bound(size_t count, double alpha);

/* The two-sided critical value of Student's t. */
double t_critical_value(size_t degrees_of_freedom, double alpha);

/* Ignores values that are not finite. */
double median_of(const double *values, size_t count);
