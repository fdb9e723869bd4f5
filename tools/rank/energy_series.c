#include "rank/energy_series.h"

#include "util/alloc.h"

#include <math.h>
#include <stdlib.h>

void trail_add(struct trail *trail, struct trail_point point)
{
    size_t stride = (size_t)1 << trail->thinnings;
    if (trail->seen > 0 && (trail->seen - 1) % stride != 0)
        trail->count--; /* it was there only as the newest */
    if (trail->count == TRAIL_POINTS) {
        trail->count /= 2;
        for (size_t i = 1; i < trail->count; i++)
            trail->points[i] = trail->points[2 * i];
        trail->thinnings++;
    }
    if (!trail->points)
        trail->points = must(calloc(TRAIL_POINTS, sizeof *trail->points));
    trail->points[trail->count++] = point;
    trail->seen++;
}

void trail_free(struct trail *trail)
{
    free(trail->points);
    *trail = (struct trail){0};
}

static double start_of(const struct trail *trail)
{
    return trail->points[0].time_s;
}

static double end_of(const struct trail *trail)
{
    return trail->points[trail->count - 1].time_s;
}

static double joules_at(const struct trail *trail, double time_s)
{
    const struct trail_point *after = trail->points + 1;
    while (after->time_s < time_s && after < trail->points + trail->count - 1)
        after++;
    const struct trail_point *before = after - 1;
    return before->joules + (after->joules - before->joules) * (time_s - before->time_s) /
                                (after->time_s - before->time_s);
}

static int compare_starts(const void *a, const void *b)
{
    double left = start_of(*(const struct trail *const *)a);
    double right = start_of(*(const struct trail *const *)b);
    return (left > right) - (left < right);
}

/* Follows one trail as far as it is the best, then changes to the overlapping one that reaches
 * furthest. A change needs values between samples, so it is made in the middle of the overlap:
 * power jumps where ranks start and end. */
struct trail_point trails_join(const struct trail **trails, size_t count)
{
    qsort(trails, count, sizeof *trails, compare_starts);
    struct trail_point total = {0};
    for (size_t unseen = 0; unseen < count;) {
        const struct trail *current = trails[unseen++];
        for (double from_s = start_of(current); current;) {
            const struct trail *next = NULL;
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
