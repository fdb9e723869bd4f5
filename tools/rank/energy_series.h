/* A node's energy counter through time, as one rank saw it. The ranks of a node all watch the same
 * counter by the same monotonic clock, so their trails can be joined with no word between them. */
#pragma once

#include <stddef.h>

enum { MAX_ENERGY_POINTS = 256 };

struct energy_point {
    double time_s, joules;
};

/* Start it zeroed. */
struct energy_series {
    struct energy_point *points;
    size_t count;
    size_t seen, thinnings; /* every 2^thinnings-th point is kept, and the newest */
};

void energy_series_add(struct energy_series *trail, struct energy_point point);
void energy_series_free(struct energy_series *trail);

/* The energy and the time over which any of them ran, each moment counted once. Each must have two
 * points or more. Sorts the list. */
struct energy_point energy_series_union(const struct energy_series **trails, size_t count);
