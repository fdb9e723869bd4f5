/* One meter's time series, downsampled to a bounded number of points. A counter is stored as its
 * rate. */
#pragma once

#include "board/format.h"

#include <stdbool.h>

/* The samples of one time bucket. The minimum and maximum are kept, so no spike is lost. */
struct series_point {
    double first_s, last_s;
    double min, max;
    double sum, weight; /* a gauge's samples weigh the same; a rate weighs its seconds */
    float gap_s;        /* the time without samples before it, where that was a gap; else 0 */
    uint32_t samples;
};

struct time_series {
    struct meter_record record;
    struct series_point *points;
    size_t count, capacity;
    double width_s; /* of a point's bucket; 0 while each has one sample */
    double end_s;   /* of the last point's bucket */

    double previous_s, previous; /* the last sample; NAN before the first */
    bool broken;                 /* an unknown value has come since then */
    double last_s;               /* of the last sample that is in a point */
    double steps_s[3];           /* the latest intervals between samples */
    size_t step_count;
    double gap_increase; /* what a counter gained during gaps */
};

void series_init(struct time_series *series, const struct meter_record *record);

/* Adds a sample, which may add a point. Returns the level or rate, or NAN where there is none. */
double series_put(struct time_series *series, double time_s, double value);

/* Whether a sample at this time would follow the last one with no gap. */
bool series_is_contiguous(const struct time_series *series, double time_s);

/* Doubles the width of the buckets until there are at most `max_points`. */
void series_downsample(struct time_series *series, size_t max_points);
void series_forget_before(struct time_series *series, double time_s);

/* The whole series, which must not be empty, as one point. */
struct series_point series_summary(const struct time_series *series);

/* Whether the line breaks before this point. A gap narrower than a point is not shown. */
bool series_breaks_before(const struct time_series *series, size_t index);
