#pragma once

#include <stddef.h>

/* Mean, variance, minimum and maximum of a stream (Welford's algorithm). Start it zeroed. */
struct running_stats {
    size_t count;
    double mean, squares, min, max;
};

void running_stats_add(struct running_stats *stats, double value);

/* The sample's standard deviation; NAN below two values. */
double running_stats_stddev(const struct running_stats *stats);

/* Sorts in place and allocates nothing, as a probe must. */
void sort_doubles(double *values, size_t count);

/* Interpolates within sorted values, of which there is at least one; 0.5 is the median. */
double quantile(const double *sorted, size_t count, double share);

double median_of_three(double a, double b, double c);
