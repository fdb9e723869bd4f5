/* Converts an energy counter's readings into increments for the accounting, extrapolating delayed
 * ones. The caller holds the accounting lock. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct energy_tracker {
    int64_t period_ns; /* the sampling period */
    bool is_delayed;   /* readings arrive late, as a daemon's do */

    int64_t read_at_ns, gap_ns; /* time of the last reading, or 0; gap before it */
    double joules, watts;       /* the last reading; mean power over the gap */
    double attributed_j;        /* the counter value attributed so far */
    int64_t attributed_until_ns;
    uint64_t updates; /* readings in which the counter rose */
};

/* Attributes energy up to the reading, or up to `now_ns` for a delayed meter. */
void energy_tracker_add(struct energy_tracker *tracker, double joules, int64_t time_ns,
                        int64_t now_ns);

/* The same for a model, whose total follows from the intervals that have been closed. */
void energy_tracker_add_modelled(struct energy_tracker *tracker, double joules);

/* Attributes a delayed meter's energy up to now, even without a new reading. */
void energy_tracker_flush(struct energy_tracker *tracker, int64_t now_ns);

/* Whether the sensor or the daemon has stopped updating. */
bool energy_tracker_is_stale(const struct energy_tracker *tracker, int64_t now_ns);

/* The shortest time whose energy can be resolved. A sensor may update less often than it is read,
 * and a delayed reading may be two periods old. */
int64_t energy_tracker_resolution_ns(const struct energy_tracker *tracker);
