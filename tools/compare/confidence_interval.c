#include "compare/confidence_interval.h"

#include "base/statistics.h"
#include "util/alloc.h"

#include <math.h>
#include <stdlib.h>

enum { MAX_EXACT = 200, BATCHES = 10 };

/* Bisection: the smallest x in (low, high] at which an increasing function reaches `goal`. */
static double bisect(double (*function)(double x, const void *context), const void *context,
                     double goal, double low, double high)
{
    for (double middle; (middle = low + (high - low) / 2) > low && middle < high;)
        *(function(middle, context) < goal ? &low : &high) = middle;
    return high;
}

static double normal_within(double z, const void *unused)
{
    (void)unused;
    return erf(z / M_SQRT2);
}

/* For whole degrees of freedom the distribution is a finite series in the angle atan(t / root). */
static double student_within(double angle, const void *context)
{
    size_t degrees_of_freedom = *(const size_t *)context;
    double sum = 0, term = degrees_of_freedom % 2 ? cos(angle) : 1;
    for (size_t power = degrees_of_freedom % 2; power + 2 <= degrees_of_freedom; power += 2) {
        sum += term;
        term *= cos(angle) * cos(angle) * (double)(power + 1) / (double)(power + 2);
    }
    return degrees_of_freedom % 2 ? (angle + sin(angle) * sum) / M_PI_2 : sin(angle) * sum;
}

double t_critical_value(size_t degrees_of_freedom, double alpha)
{
    return sqrt((double)degrees_of_freedom) *
           tan(bisect(student_within, &degrees_of_freedom, 1 - alpha, 0, M_PI_2));
}

size_t signed_rank_bound(size_t count, double alpha)
{
    size_t half = count * (count + 1) / 4;
    if (count > MAX_EXACT) {
        double n = (double)count, deviation = sqrt(n * (n + 1) * (2 * n + 1) / 24);
        return half - (size_t)ceil(deviation * bisect(normal_within, NULL, 1 - alpha, 0, 10));
    }

    /* The exact null distribution of the sum of signed ranks. */
    double *probability = must(calloc(half + 1, sizeof *probability)), tail = 0;
    probability[0] = ldexp(1, -(int)count);
    for (size_t rank = 1; rank <= count; rank++)
        for (size_t sum = half; sum >= rank; sum--)
            probability[sum] += probability[sum - rank];

    size_t bound = 0;
    while (bound < half && (tail += probability[bound]) <= alpha / 2)
        bound++;
    free(probability);
    return bound;
}

struct sorted_sample {
    const double *values;
    size_t count;
};

static double pairs_up_to(double sum, const void *context)
{
    const struct sorted_sample *sorted = context;
    size_t pairs = 0, end = sorted->count;
    for (size_t first = 0; first < end; first++) {
        while (end > first && sorted->values[first] + sorted->values[end - 1] > sum)
            end--;
        pairs += end - first;
    }
    return (double)pairs;
}

/* Ranks count from 1. The Walsh averages of 10,000 values would fill 400 MB, so none is stored. */
static double walsh_average(const struct sorted_sample *sorted, size_t rank)
{
    double min = 2 * sorted->values[0], max = 2 * sorted->values[sorted->count - 1];
    return bisect(pairs_up_to, sorted, (double)rank, min - 1, max) / 2;
}

static struct interval t_interval(double centre, double error, size_t degrees_of_freedom,
                                  double alpha)
{
    double margin =
        degrees_of_freedom > 0 ? error * t_critical_value(degrees_of_freedom, alpha) : NAN;
    return (struct interval){centre, centre - margin, centre + margin};
}

static double standard_error(const struct running_stats *stats)
{
    return running_stats_stddev(stats) / sqrt((double)stats->count);
}

struct interval paired_shift(double *differences, size_t count, double alpha)
{
    if (count == 0)
        return (struct interval){NAN, NAN, NAN};
    size_t bound = signed_rank_bound(count, alpha), pairs = count * (count + 1) / 2;
    if (bound == 0) {
        struct running_stats stats = {0};
        for (size_t i = 0; i < count; i++)
            running_stats_add(&stats, differences[i]);
        return t_interval(stats.mean, standard_error(&stats), count - 1, alpha);
    }

    sort_doubles(differences, count);
    struct sorted_sample sorted = {differences, count};
    return (struct interval){
        (walsh_average(&sorted, (pairs + 1) / 2) + walsh_average(&sorted, pairs / 2 + 1)) / 2,
        walsh_average(&sorted, bound),
        walsh_average(&sorted, pairs + 1 - bound),
    };
}

double median_of(const double *values, size_t count)
{
    double *known = must(calloc(count + 1, sizeof *known));
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (isfinite(values[i]))
            known[kept++] = values[i];
    sort_doubles(known, kept);
    double median = kept ? quantile(known, kept, 0.5) : NAN;
    free(known);
    return median;
}

static struct running_stats batch_medians(const double *series, size_t count)
{
    struct running_stats medians = {0};
    size_t batches = count < BATCHES ? count : BATCHES;
    for (size_t i = 0; i < batches; i++) {
        size_t start = i * count / batches, end = (i + 1) * count / batches;
        double median = median_of(series + start, end - start);
        if (!isnan(median))
            running_stats_add(&medians, median);
    }
    return medians;
}

struct interval series_shift(const double *before, size_t before_count, const double *after,
                             size_t after_count, double common_error, double alpha)
{
    struct running_stats old = batch_medians(before, before_count);
    struct running_stats new = batch_medians(after, after_count);
    /* The smaller sample's degrees of freedom are conservative for any two variances. */
    size_t fewer = old.count < new.count ? old.count : new.count;
    if (fewer == 0)
        return (struct interval){NAN, NAN, NAN};
    double error = hypot(hypot(standard_error(&old), standard_error(&new)), common_error);
    return t_interval(new.mean - old.mean, error, fewer - 1, alpha);
}
