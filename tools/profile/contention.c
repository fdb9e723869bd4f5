#include "profile/contention.h"

#include <math.h>

/* On a shared host there is always some contention, and weighting by all of it would just rank
 * functions by time. The usual reading is therefore the run's mean, capped at the level that counts
 * as contended. */
double usual_reading(const struct run_readings *run)
{
    return run->all.samples ? fmin(run->all.sum, run->contended_sum) / (double)run->all.samples
                            : NAN;
}

/* Readings are averaged before the comparison, so that the probes' noise cancels. The causes'
 * factors multiply, and shares of the logarithm make parts that add up. */
void contended_fractions(const struct run_readings run[CONTENTION_CAUSES],
                         const struct reading_sum stack[CONTENTION_CAUSES],
                         double fractions[CONTENTION_CAUSES])
{
    double total = 0;
    for (size_t i = 0; i < CONTENTION_CAUSES; i++) {
        double mean = stack[i].samples ? stack[i].sum / (double)stack[i].samples : NAN;
        double excess = log(mean / usual_reading(&run[i]));
        /* Less than this is rounding error. */
        total += fractions[i] = excess > 1e-9 ? slowdown_exponent(i) * excess : 0;
    }
    for (size_t i = 0; total > 0 && i < CONTENTION_CAUSES; i++)
        fractions[i] *= -expm1(-total) / total;
}

const char *main_cause(const double parts[CONTENTION_CAUSES])
{
    size_t largest = 0;
    for (size_t i = 1; i < CONTENTION_CAUSES; i++)
        largest = parts[i] > parts[largest] ? i : largest;
    return parts[largest] > 0 ? slowdown_cause_name(largest) : NULL;
}
