/* How a gauge's samples are weighted in its mean. `stat`, `view` and the pages all use this. */
#pragma once

#include <math.h>
#include <stdbool.h>

/* The time that a sample stands for, on each side of its own. */
struct sample_span {
    double before_s, after_s;
};

/* The steps are to the neighbouring samples, and NAN at a gap or an end.
 *
 * A mean over an interval stands for the step before it, and the first one for as long as the
 * second. A reading at an instant stands for half of each step, which is the trapezoidal rule. */
static inline struct sample_span sample_span(bool is_interval_mean, double step_before_s,
                                             double step_after_s)
{
    double before_s = isnan(step_before_s) ? 0 : step_before_s;
    double after_s = isnan(step_after_s) ? 0 : step_after_s;
    if (is_interval_mean)
        return (struct sample_span){isnan(step_before_s) ? after_s : before_s, 0};
    return (struct sample_span){before_s / 2, after_s / 2};
}

/* Start it zeroed. */
struct weighted_mean {
    double sum, weight;
};

/* A sample that stands for no time counts only if no other does. */
static inline void weighted_mean_add(struct weighted_mean *mean, double value, double weight)
{
    weight = weight > 0 ? weight : 0x1p-60;
    mean->sum += value * weight;
    mean->weight += weight;
}

/* NAN without a sample. */
static inline double weighted_mean_value(struct weighted_mean mean)
{
    return mean.weight > 0 ? mean.sum / mean.weight : NAN;
}
