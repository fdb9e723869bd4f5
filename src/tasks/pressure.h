/* The rule that turns a package's meters into a reason to run fewer workers, or all of them. */
#pragma once

#include <stdbool.h>

/* In rising order, so that a machine's is the greatest of its packages'. */
enum pressure {
    PRESSURE_UNKNOWN,  /* the meters are stale, or have no value yet */
    PRESSURE_LOW,      /* both low */
    PRESSURE_MIXED,    /* anything between: nothing changes */
    PRESSURE_POSSIBLE, /* busy, and only the probe watches memory, which misses much */
    PRESSURE_HIGH,     /* both high */
};

/* One package. NAN is a meter that the machine lacks. */
struct package_meters {
    bool unknown;
    double power_w, concurrency;
    double busy_share;     /* stands in for power: busy CPUs for each running worker */
    double contention_pct; /* stands in for concurrency */
};

/* What counts as the most that a package can do. */
struct package_scale {
    double power_w, concurrency;
    bool power_is_rated;
};

/* `rated_w` is 0 where nothing tells. */
struct package_scale package_scale_of(unsigned cores, double rated_w);

/* Raises the scale to what the meters have shown. */
enum pressure pressure_of(const struct package_meters *meters, struct package_scale *scale);
