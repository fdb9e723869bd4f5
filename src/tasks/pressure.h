/* Classifies a package's power and memory load, to tell whether fewer workers are worth trying. */
#pragma once

#include <stdbool.h>

/* In ascending order, so that a machine's level is the maximum over its packages. */
enum pressure_level {
    PRESSURE_UNKNOWN,  /* the meters are stale, or have no value yet */
    PRESSURE_LOW,      /* power and memory load are both low */
    PRESSURE_MIXED,    /* anything between: nothing changes */
    PRESSURE_POSSIBLE, /* busy, and memory is measured only by the less sensitive probe */
    PRESSURE_HIGH,     /* power and memory load are both high */
};

/* One package. NAN is a meter that the machine lacks. */
struct package_meters {
    bool unknown;
    double power_w, concurrency;
    double busy_share;     /* replaces power: busy CPUs per running worker */
    double contention_pct; /* replaces concurrency */
    double neighbour_pct;  /* beside it: how much one CPU's process slows the others' loads */
};

/* The full-scale values of a package's meters. */
struct package_scale {
    double power_w, concurrency;
    bool power_is_rated;
};

/* `rated_w` is 0 if unknown. */
struct package_scale package_scale_of(unsigned cores, double rated_w);

/* Also raises the scale to the highest values seen. */
enum pressure_level pressure_of(const struct package_meters *meters, struct package_scale *scale);
