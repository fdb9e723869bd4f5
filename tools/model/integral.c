#include "model/integral.h"

#include "util/alloc.h"

#include <math.h>

enum { MAX_POINTS = 1 << 16 };

/* A gauge's value does not stand for a silence much longer than its usual step. */
#define LONGEST_STEP_RATIO 3
#define LEAST_KNOWN_SHARE  0.9

struct integral_point integral_end(const struct integral *integral)
{
    return integral->count ? integral->points[integral->count - 1] : (struct integral_point){0};
}

static void add_point(struct integral *self, struct integral_point point)
{
    if (self->count == MAX_POINTS) {
        self->count /= 2;
        for (size_t i = 1; i < self->count; i++)
            self->points[i] = self->points[2 * i];
        self->spacing_s = (point.time_s - self->points->time_s) / (double)self->count;
    }
    struct integral_point *end = self->points ? self->points + self->count : NULL;
    if (self->count >= 2 && end && end[-1].time_s - end[-2].time_s < self->spacing_s)
        end[-1] = point;
    else
        *PUSH(self->points, self->count) = point;
}

static void add_stretch(struct integral *self, double from_s, double to_s, double amount)
{
    struct integral_point end = integral_end(self);
    if (!isfinite(end.sum + amount) || !(to_s > from_s))
        return;
    if (self->count == 0 || from_s > end.time_s)
        add_point(self, (struct integral_point){from_s, end.sum, end.known_s});
    add_point(self, (struct integral_point){to_s, end.sum + amount, end.known_s + (to_s - from_s)});
}

static void add_gauge(struct integral *self, double time_s, double value)
{
    double step_s = time_s - self->last_s;
    if (self->count == 0) /* the first value is taken to be as long as the second */
        add_stretch(self, self->last_s - step_s, self->last_s, self->last * step_s);
    bool follows_gap = self->step_s > 0 && step_s > LONGEST_STEP_RATIO * self->step_s;
    double from_s = follows_gap ? time_s - self->step_s : self->last_s;
    add_stretch(self, from_s, time_s, value * (time_s - from_s));
    self->step_s = step_s;
}

void integral_add(struct integral *integral, double time_s, double value)
{
    if (integral->has_last && isfinite(value)) {
        if (!(time_s > integral->last_s))
            return;
        if (!integral->is_counter)
            add_gauge(integral, time_s, value);
        else if (value >= integral->last) /* or else it was reset */
            add_stretch(integral, integral->last_s, time_s, value - integral->last);
    }
    integral->has_last = isfinite(value);
    integral->last_s = time_s;
    integral->last = value;
}

static struct integral_point point_at(const struct integral *self, double time_s)
{
    size_t low = 0, high = self->count - 1;
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        *(self->points[middle].time_s <= time_s ? &low : &high) = middle;
    }
    struct integral_point a = self->points[low], b = self->points[high];
    double share = fmin(fmax((time_s - a.time_s) / (b.time_s - a.time_s), 0), 1);
    return (struct integral_point){time_s, a.sum + share * (b.sum - a.sum),
                                   a.known_s + share * (b.known_s - a.known_s)};
}

double integral_mean(const struct integral *integral, double from_s, double to_s)
{
    if (integral->count < 2)
        return NAN;
    struct integral_point from = point_at(integral, from_s), to = point_at(integral, to_s);
    double known_s = to.known_s - from.known_s;
    return known_s >= LEAST_KNOWN_SHARE * (to_s - from_s) ? (to.sum - from.sum) / known_s : NAN;
}
