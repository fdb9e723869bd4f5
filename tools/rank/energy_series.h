/* A node's energy counter through time, as one rank saw it. The ranks of a node all watch the same
 * counter by the same monotonic clock, so their trails can be joined with no word between them. */
#pragma once

#include <stddef.h>

enum { TRAIL_POINTS = 256 };

struct trail_point {
    double time_s, joules;
};

/* Start it zeroed. */
struct trail {
    struct trail_point *points;
    size_t count;
    size_t seen, thinnings; /* every 2^thinnings-th point is kept, and the newest */
};

void trail_add(struct trail *trail, struct trail_point point);
void trail_free(struct trail *trail);

/* The energy and the time over which any of them ran, each moment counted once. Each must have two
 * points or more. Sorts the list. */
struct trail_point trails_join(const struct trail **trails, size_t count);
