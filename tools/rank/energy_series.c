#include "rank/energy_series.h"

#include "util/alloc.h"

#include <math.h>
#include <stdlib.h>

void energy_series_add(struct energy_series *series, struct energy_point point)
{
    size_t stride = (size_t)1 << series->halvings;
    if (series->seen > 0 && (series->seen - 1) % stride != 0)
        series->count--; /* it was kept only because it was the newest */
    if (series->count == MAX_ENERGY_POINTS) {
        series->count /= 2;
        for (size_t i = 1; i < series->count; i++)
            series->points[i] = series->points[2 * i];
        series->halvings++;
    }
    if (!series->points)
        series->points = must(calloc(MAX_ENERGY_POINTS, sizeof *series->points));
    series->points[series->count++] = point;
    series->seen++;
}

void energy_series_free(struct energy_series *series)
{
    free(series->points);
    *series = (struct energy_series){0};
}

static double start_of(const struct energy_series *series)
{
    return series->points[0].time_s;
}

static double end_of(const struct energy_series *series)
{
    return series->points[series->count - 1].time_s;
}

static double joules_at(const struct energy_series *series, double time_s)
{
    const struct energy_point *after = series->points + 1;
    while (after->time_s < time_s && after < series->points + series->count - 1)
        after++;
    const struct energy_point *before = after - 1;
    return before->joules + (after->joules - before->joules) * (time_s - before->time_s) /
                                (after->time_s - before->time_s);
}

static int compare_starts(const void *a, const void *b)
{
    double left = start_of(*(const struct energy_series *const *)a);
    double right = start_of(*(const struct energy_series *const *)b);
    return (left > right) - (left < right);
}

/* Follows one series, then switches to the overlapping one that ends last. A switch interpolates,
 * so it is made in the middle of the overlap, away from the jumps in power where ranks start and
 * end. */
struct energy_point energy_series_union(const struct energy_series **all_series, size_t count)
{
    qsort(all_series, count, sizeof *all_series, compare_starts);
    struct energy_point total = {0};
    for (size_t unseen = 0; unseen < count;) {
        const struct energy_series *current = all_series[unseen++];
        for (double from_s = start_of(current); current;) {
            const struct energy_series *next = NULL;
            for (; unseen < count && start_of(all_series[unseen]) <= end_of(current); unseen++)
                if (end_of(all_series[unseen]) > end_of(next ? next : current))
                    next = all_series[unseen];

            double to_s =
                next ? (fmax(from_s, start_of(next)) + end_of(current)) / 2 : end_of(current);
            total.joules += joules_at(current, to_s) - joules_at(current, from_s);
            total.time_s += to_s - from_s;
            from_s = to_s;
            current = next;
        }
    }
    return total;
}
