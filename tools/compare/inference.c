#include "compare/inference.h"

#include "base/statistics.h"
#include "util/alloc.h"

#include <math.h>
#include <stdlib.h>

enum { MAX_EXACT = 200, STRETCHES = 10 };

/* The least x in (low, high] at which a rising function reaches `goal`, to the last bit. */
static double solve(double (*function)(double x, const void *context), const void *context,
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
    size_t freedom = *(const size_t *)context;
    double sum = 0, term = freedom % 2 ? cos(angle) : 1;
    for (size_t power = freedom % 2; power + 2 <= freedom; power += 2) {
        sum += term;
        term *= cos(angle) * cos(angle) * (double)(power + 1) / (double)(power + 2);
    }
    return freedom % 2 ? (angle + sin(angle) * sum) / M_PI_2 : sin(angle) * sum;
}

double student_bound(size_t freedom, double risk)
{
    return sqrt((double)freedom) * tan(solve(student_within, &freedom, 1 - risk, 0, M_PI_2));
}

size_t signed_rank_bound(size_t count, double risk)
{
    size_t half = count * (count + 1) / 4;
    if (count > MAX_EXACT) {
        double n = (double)count, deviation = sqrt(n * (n + 1) * (2 * n + 1) / 24);
        return half - (size_t)ceil(deviation * solve(normal_within, NULL, 1 - risk, 0, 10));
    }

    /* The chance of each sum of ranks, when a coin decides whether each rank counts. */
    double *chance = must(calloc(half + 1, sizeof *chance)), tail = 0;
    chance[0] = ldexp(1, -(int)count);
    for (size_t rank = 1; rank <= count; rank++)
        for (size_t sum = half; sum >= rank; sum--)
            chance[sum] += chance[sum - rank];

    size_t bound = 0;
    while (bound < half && (tail += chance[bound]) <= risk / 2)
        bound++;
    free(chance);
    return bound;
}

struct sorted {
    const double *values;
    size_t count;
};

static double pairs_up_to(double sum, const void *context)
{
    const struct sorted *sorted = context;
    size_t pairs = 0, end = sorted->count;
    for (size_t first = 0; first < end; first++) {
        while (end > first && sorted->values[first] + sorted->values[end - 1] > sum)
            end--;
        pairs += end - first;
    }
    return (double)pairs;
}

/* Ranks count from 1. The means of 10,000 values would fill 400 MB, so none is stored. */
static double pairwise_mean(const struct sorted *sorted, size_t rank)
{
    double least = 2 * sorted->values[0], most = 2 * sorted->values[sorted->count - 1];
    return solve(pairs_up_to, sorted, (double)rank, least - 1, most) / 2;
}

static struct interval around(double centre, double error, size_t freedom, double risk)
{
    double margin = freedom > 0 ? error * student_bound(freedom, risk) : NAN;
    return (struct interval){centre, centre - margin, centre + margin};
}

static double error_of_mean(const struct running_stats *tally)
{
    return running_stats_stddev(tally) / sqrt((double)tally->count);
}

struct interval paired_shift(double *differences, size_t count, double risk)
{
    if (count == 0)
        return (struct interval){NAN, NAN, NAN};
    size_t bound = signed_rank_bound(count, risk), pairs = count * (count + 1) / 2;
    if (bound == 0) {
        struct running_stats tally = {0};
        for (size_t i = 0; i < count; i++)
            running_stats_add(&tally, differences[i]);
        return around(tally.mean, error_of_mean(&tally), count - 1, risk);
    }

    sort_doubles(differences, count);
    struct sorted sorted = {differences, count};
    return (struct interval){
        (pairwise_mean(&sorted, (pairs + 1) / 2) + pairwise_mean(&sorted, pairs / 2 + 1)) / 2,
        pairwise_mean(&sorted, bound),
        pairwise_mean(&sorted, pairs + 1 - bound),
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

static struct running_stats stretch_medians(const double *series, size_t count)
{
    struct running_stats medians = {0};
    size_t stretches = count < STRETCHES ? count : STRETCHES;
    for (size_t i = 0; i < stretches; i++) {
        size_t start = i * count / stretches, end = (i + 1) * count / stretches;
        double median = median_of(series + start, end - start);
        if (!isnan(median))
            running_stats_add(&medians, median);
    }
    return medians;
}

struct interval series_shift(const double *before, size_t before_count, const double *after,
                             size_t after_count, double risk)
{
    struct running_stats old = stretch_medians(before, before_count);
    struct running_stats new = stretch_medians(after, after_count);
    /* The smaller side's freedom is safe however unequal the two spreads are. */
    size_t fewer = old.count < new.count ? old.count : new.count;
    if (fewer == 0)
        return (struct interval){NAN, NAN, NAN};
    return around(new.mean - old.mean, hypot(error_of_mean(&old), error_of_mean(&new)), fewer - 1,
                  risk);
}
