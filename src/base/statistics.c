#include "base/statistics.h"

#include <math.h>

void running_stats_add(struct running_stats *stats, double value)
{
    stats->min = stats->count ? fmin(stats->min, value) : value;
    stats->max = stats->count ? fmax(stats->max, value) : value;

    double offset = value - stats->mean;
    stats->mean += offset / (double)++stats->count;
    stats->squares += offset * (value - stats->mean);
}

double running_stats_stddev(const struct running_stats *stats)
{
    return stats->count < 2 ? NAN : sqrt(stats->squares / (double)(stats->count - 1));
}

/* Shell's sort: glibc's qsort calls malloc. */
void sort_doubles(double *values, size_t count)
{
    size_t gap = 1;
    while (gap < count / 3)
        gap = 3 * gap + 1;

    for (; gap > 0; gap /= 3) {
        for (size_t next = gap; next < count; next++) {
            double value = values[next];
            size_t place = next;
            for (; place >= gap && values[place - gap] > value; place -= gap)
                values[place] = values[place - gap];
            values[place] = value;
        }
    }
}

double quantile(const double *sorted, size_t count, double share)
{
    double rank = share * (double)(count - 1);
    size_t below = (size_t)rank;
    if (below + 1 >= count)
        return sorted[count - 1];
    return sorted[below] + (rank - (double)below) * (sorted[below + 1] - sorted[below]);
}

double median_of_three(double a, double b, double c)
{
    return fmax(fmin(a, b), fmin(fmax(a, b), c));
}
