/* One meter's time series: its exact totals, and a bounded number of points. A counter is stored as
 * its rate. */
#pragma once

#include "board/format.h"
#include "client/time_weighting.h"

struct series_sample {
    double time_s;
    double value;      /* a gauge's level or a counter's total; NAN breaks the line */
    double interval_s; /* the time that a mean covers, where that is known; else 0 */
    double factor;     /* multiplies its weight, which is otherwise its seconds */
};

/* One sample, or those of a time bucket. The minimum and maximum are kept, so no spike is lost. */
struct series_point {
    double from_s, to_s; /* the time that it stands for */
    double sum;          /* its mean times its weight */
    float weight, min, max;
    float offset_s; /* of a lone reading's time from the middle of that */
};

/* Over all samples, and not rounded by downsampling. */
struct series_totals {
    struct weighted_mean mean;
    double min, max;
    double covered_s;    /* the time that has samples */
    double gap_increase; /* what a counter gained in the rest */
    size_t samples;
};

/* The pauses in sampling and the resets of a counter: gaps that the file does not mark. */
struct series_gaps {
    size_t count;
    double total_s, longest_from_s, longest_to_s;
};

struct time_series {
    struct meter_record record;
    bool has_interval_means; /* and not readings at an instant */

    struct series_point *points;
    size_t count, capacity;
    double width_s; /* of a point's bucket; 0 while each has one sample */
    double end_s;   /* of the last point's bucket */
    struct series_totals totals;
    struct series_gaps gaps;

    struct series_sample newest; /* its time is NAN before the first */
    double level, level_step_s;  /* its level or rate, and the step to it; NAN where unknown */

    /* A long step is a gap only if the next ones are short again, so samples wait here. */
    struct series_sample waiting[4];
    size_t waiting_count;
    double usual_step_s; /* NAN until there has been a step */

    struct series_sample previous; /* the last one that has left the queue */
    bool broken;                   /* an unknown value has come since then */

    /* A gauge's samples at the previous time, whose point depends on the next step. */
    struct held_samples {
        size_t count;
        double sum, min, max, step_s;
    } held;
};

void series_init(struct time_series *series, const struct meter_record *record);

/* Times must not decrease. */
void series_put(struct time_series *series, const struct series_sample *sample);

/* Makes points of the samples that wait for later ones. */
void series_flush(struct time_series *series);

/* Doubles the width of the buckets until there are at most `max_points`. */
void series_downsample(struct time_series *series, size_t max_points);
void series_forget_before(struct time_series *series, double time_s);

/* Of a gauge's level or a counter's rate, weighted by time. */
double series_mean(const struct time_series *series);

/* A counter's increase, or the integral of a gauge over the time that has samples. */
double series_integral(const struct time_series *series);

/* Whether the line breaks before this point. A gap narrower than a point is not shown. */
bool series_breaks_before(const struct time_series *series, size_t index);
