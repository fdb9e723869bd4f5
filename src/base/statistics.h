#pragma once

#include <stddef.h>

/* Mean, spread and extremes of a stream. Start it zeroed. */
struct tally {
    size_t count;
    double mean, squares, least, most;
};

void tally_add(struct tally *tally, double value);

/* The sample's standard deviation; NAN below two values. */
double tally_deviation(const struct tally *tally);

/* Sorts in place and allocates nothing, as a probe must. */
void sort_doubles(double *values, size_t count);

/* Interpolates within sorted values, of which there is at least one; 0.5 is the median. */
double quantile(const double *sorted, size_t count, double share);

double median_of_three(double a, double b, double c);
