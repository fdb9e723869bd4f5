/* How far apart two sets of noisy measurements lie. `risk` is the chance that an interval misses
 * the truth. Whatever cannot be told is NAN. */
#pragma once

#include <stddef.h>

struct interval {
    double value, low, high;
};

/* The centre of paired differences, which it sorts: the Hodges-Lehmann estimate, with the interval
 * of Wilcoxon's signed-rank test. That assumes only that chance is as likely to favour either side
 * of a pair. Where there are too few for ranks to reach the risk, Student's t stands in. */
struct interval paired_shift(double *differences, size_t count, double risk);

/* From one series in time to another. Neighbouring values drift together, so each series counts
 * as no more than ten: the medians of its stretches. */
struct interval series_shift(const double *before, size_t before_count, const double *after,
                             size_t after_count, double risk);

/* The rank, from either end, of the pairwise means that bound the interval; 0 where none does. */
size_t signed_rank_bound(size_t count, double risk);

/* The size that Student's t exceeds, on either side, with this chance. */
double student_bound(size_t freedom, double risk);

/* Of the values that are known. */
double median_of(const double *values, size_t count);
