#include "rank/energy_series.h"

#include "util/alloc.h"

#include <math.h>
#include <stdlib.h>

void energy_series_add(struct energy_series *trail, struct energy_point point)
{
    size_t stride = (size_t)1 << trail->thinnings;
    if (trail->seen > 0 && (trail->seen - 1) % stride != 0)
        trail->count--; /* it was there only as the newest */
    if (trail->count == MAX_ENERGY_POINTS) {
        trail->count /= 2;
        for (size_t i = 1; i < trail->count; i++)
            trail->points[i] = trail->points[2 * i];
        trail->thinnings++;
    }
    if (!trail->points)
        trail->points = must(calloc(MAX_ENERGY_POINTS, sizeof *trail->points));
    trail->points[trail->count++] = point;
    trail->seen++;
}

void energy_series_free(struct energy_series *trail)
{
    free(trail->points);
    *trail = (struct energy_series){0};
}

static double start_of(const struct energy_series *trail)
{
    return trail->points[0].time_s;
}

static double end_of(const struct energy_series *trail)
{
    return trail->points[trail->count - 1].time_s;
}

static double joules_at(const struct energy_series *trail, double time_s)
{
    const struct energy_point *after = trail->points + 1;
    while (after->time_s < time_s && after < trail->points + trail->count - 1)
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

/* Follows one trail as far as it is the best, then changes to the overlapping one that reaches
 * furthest. A change needs values between samples, so it is made in the middle of the overlap:
 * power jumps where ranks start and end. */
struct energy_point energy_series_union(const struct energy_series **trails, size_t count)
{
    qsort(trails, count, sizeof *trails, compare_starts);
    struct energy_point total = {0};
    for (size_t unseen = 0; unseen < count;) {
        const struct energy_series *current = trails[unseen++];
        for (double from_s = start_of(current); current;) {
            const struct energy_series *next = NULL;
            for (; unseen < count && start_of(trails[unseen]) <= end_of(current); unseen++)
                if (end_of(trails[unseen]) > end_of(next ? next : current))
                    next = trails[unseen];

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
