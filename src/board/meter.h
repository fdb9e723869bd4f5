/* The fields of a reader's handle on one meter, for code within Prony. */
#pragma once

#include "board/section.h"

struct prony_meter {
    const struct section *section; /* NULL while no section has this name */
    struct ring ring;
    size_t column;
    int64_t period_ns;
    const struct meter_record *columns; /* the records of its whole ring */
    struct meter_record record;
};

/* A ratio between two frames of its ring, from the words of its two counters in each. */
struct ratio_point {
    uint64_t numerator, denominator; /* for COLUMN_TIME, the frame's time */
};

/* False if either counter is unknown in these words. */
bool ratio_point_of(const struct meter_record *ratio, const uint64_t *words, int64_t time_ns,
                    struct ratio_point *point);

/* NAN if the denominator did not increase. The second finds the scales in the ring's records. */
double ratio_of_points(double factor, double numerator_scale, double denominator_scale,
                       struct ratio_point from, struct ratio_point to);
double ratio_between(const struct meter_record *ratio, const struct meter_record *columns,
                     struct ratio_point from, struct ratio_point to);

/* PRONY_STALE or 0, for a meter whose newest frame has this time. */
uint64_t meter_staleness(const struct prony_meter *meter, int64_t time_ns);

/* Whether its writer is keeping it up to date. False of NULL. */
bool meter_is_alive(const struct prony_meter *meter);
