/* One meter over time, in a bounded number of points. A counter is kept as its rate. */
#pragma once

#include "board/format.h"

#include <stdbool.h>

/* The samples of one stretch of time. Their extremes are kept, so no spike is lost. */
struct point {
    double first_s, last_s;
    double least, most;
    double sum, weight; /* a gauge's samples weigh the same; a rate weighs its seconds */
    float gap_s;        /* the time without samples before it, where that was a gap; else 0 */
    uint32_t samples;
};

struct series {
    struct meter_record record;
    struct point *points;
    size_t count, capacity;
    double width_s; /* of a point's stretch; 0 while each has one sample */
    double end_s;   /* of the last point's stretch */

    double previous_s, previous; /* the last sample; NAN before the first */
    bool broken;                 /* said to be unknown since then */
    double last_s;               /* of the last sample that is in a point */
    double steps_s[3];           /* the latest times between samples: the meter's rhythm */
    size_t step_count;
    double unseen_rise; /* what a counter gained during gaps */
};

void series_init(struct series *series, const struct meter_record *record);

/* Adds a sample, which may add a point. Gives the level or rate, or NAN where there is none. */
double series_put(struct series *series, double time_s, double value);

/* Whether a sample at this time would follow the last one with no gap. */
bool series_adjoins(const struct series *series, double time_s);

/* Widens the points' stretches until there are at most `room`. */
void series_fit(struct series *series, size_t room);
void series_forget_before(struct series *series, double time_s);

/* All of it, which must not be empty, as one point. */
struct point series_whole(const struct series *series);

/* Whether the line breaks before this point. A gap narrower than a point is not shown. */
bool series_breaks_before(const struct series *series, size_t index);
