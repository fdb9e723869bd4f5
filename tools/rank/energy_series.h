/* A time series of a node's energy counter, as one rank read it. All ranks of a node read the same
 * counter and monotonic clock, so their series can be merged without communication. */
#pragma once

#include <stddef.h>

enum { MAX_ENERGY_POINTS = 256 };

struct energy_point {
    double time_s, joules;
};

/* A zeroed series is empty. */
struct energy_series {
    struct energy_point *points;
    size_t count;
    size_t seen, halvings; /* downsampling keeps every 2^halvings-th point, and the newest */
};

void energy_series_add(struct energy_series *series, struct energy_point point);
void energy_series_free(struct energy_series *series);

/* Returns the energy and duration of the union of the series, counting overlaps once. Each series
 * needs at least two points. Sorts the list. */
struct energy_point energy_series_union(const struct energy_series **all_series, size_t count);
