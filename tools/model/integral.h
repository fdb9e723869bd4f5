/* The running integral of one column of a file, which gives its mean over any stretch of time.
 * Memory is bounded: a long column is downsampled by dropping every second point. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct integral_point {
    double time_s, sum;
    double known_s; /* the time so far in which the value was known */
};

/* Start it zeroed, except for `is_counter`. */
struct integral {
    bool is_counter;
    struct integral_point *points;
    size_t count;

    bool has_last;
    double last_s, last, step_s;
    double spacing_s; /* the least between points, once it has been downsampled */
};

/* Adds a counter's total, or a gauge's mean since its previous value. NAN starts a gap. */
void integral_add(struct integral *integral, double time_s, double value);

/* A gauge's mean or a counter's rate. NAN unless it was known for nearly all of that time. */
double integral_mean(const struct integral *integral, double from_s, double to_s);

/* The last point; all zero if there is none. */
struct integral_point integral_end(const struct integral *integral);
