#include "chart/series.h"

#include "base/statistics.h"
#include "util/alloc.h"

/* One late or missing sample is no gap; two are. */
#define GAP_STEPS 2.5

void series_init(struct time_series *series, const struct meter_record *record)
{
    *series = (struct time_series){.record = *record, .end_s = -INFINITY, .previous_s = NAN};
}

static void merge_point(struct series_point *point, const struct series_point *next)
{
    point->last_s = next->last_s;
    point->min = next->min < point->min ? next->min : point->min;
    point->max = next->max > point->max ? next->max : point->max;
    point->sum += next->sum;
    point->weight += next->weight;
    point->samples += next->samples;
}

/* Buckets are a power of two wide and aligned to time 0, so that all series line up. */
static inline void append(struct time_series *series, const struct series_point *point)
{
    if (point->first_s < series->end_s) {
        merge_point(&series->points[series->count - 1], point);
        return;
    }
    if (series->count == series->capacity)
        PUSH(series->points, series->capacity);
    series->points[series->count++] = *point;
    if (series->width_s > 0)
        series->end_s = (floor(point->first_s / series->width_s) + 1) * series->width_s;
}

void series_downsample(struct time_series *series, size_t max_points)
{
    while (series->count > max_points) {
        size_t count = series->count;
        series->width_s = series->width_s > 0 ? 2 * series->width_s : 0x1p-20;
        series->end_s = -INFINITY;
        series->count = 0;
        for (size_t i = 0; i < count; i++)
            append(series, &series->points[i]);
    }
}

static inline bool is_gap(const struct time_series *series, double step_s)
{
    const double *steps_s = series->steps_s;
    if (step_s <= GAP_STEPS * steps_s[0] && step_s <= GAP_STEPS * steps_s[1])
        return false; /* nearly always, and without the cost of a median */
    return series->step_count >= LENGTH(series->steps_s) &&
           step_s > GAP_STEPS * median_of_three(steps_s[0], steps_s[1], steps_s[2]);
}

bool series_is_contiguous(const struct time_series *series, double time_s)
{
    double step_s = time_s - series->previous_s;
    return !series->broken && !isnan(step_s) && !is_gap(series, step_s);
}

/* The first steps came before the sampling period was known. */
static void mark_early_gaps(struct time_series *series)
{
    for (size_t i = 1; i < series->count; i++) {
        double step_s = series->points[i].first_s - series->points[i - 1].last_s;
        if (is_gap(series, step_s))
            series->points[i].gap_s = (float)step_s;
    }
}

static void record_step(struct time_series *series, double step_s)
{
    series->steps_s[2] = series->steps_s[1];
    series->steps_s[1] = series->steps_s[0];
    series->steps_s[0] = step_s;
    series->step_count++;
}

double series_put(struct time_series *series, double time_s, double value)
{
    bool is_counter = series->record.kind == PRONY_COUNTER;
    double step_s = time_s - series->previous_s, increase = value - series->previous;
    if (isnan(value))
        series->broken = true;
    if (isnan(value) || step_s < 0 || (step_s == 0 && is_counter && !series->broken))
        return NAN;

    /* A counter that decreased has been reset. */
    bool follows = !isnan(step_s) && (!is_counter || increase >= 0);
    bool contiguous = follows && !series->broken && !is_gap(series, step_s);
    series->broken = false;
    series->previous_s = time_s;
    series->previous = value;
    if (step_s > 0)
        record_step(series, step_s);
    if (is_counter && !contiguous) {
        series->gap_increase += follows ? increase : 0;
        return NAN;
    }

    double level = is_counter ? increase / step_s : value;
    double since_s = series->count ? time_s - series->last_s : 0;
    series->last_s = time_s;
    append(series, &(struct series_point){
                       .first_s = time_s,
                       .last_s = time_s,
                       .min = level,
                       .max = level,
                       .sum = is_counter ? increase : value,
                       .weight = is_counter ? step_s : 1,
                       .gap_s = !contiguous || since_s > step_s ? (float)since_s : 0,
                       .samples = 1,
                   });
    if (series->step_count == LENGTH(series->steps_s))
        mark_early_gaps(series);
    return level;
}

void series_forget_before(struct time_series *series, double time_s)
{
    size_t old = 0;
    while (old < series->count && series->points[old].last_s < time_s)
        old++;
    if (old == 0)
        return;
    series->count -= old;
    memmove(series->points, series->points + old, series->count * sizeof *series->points);
    series->gap_increase = 0;
    if (series->count == 0)
        series->end_s = -INFINITY;
}

struct series_point series_summary(const struct time_series *series)
{
    struct series_point whole = series->points[0];
    for (size_t i = 1; i < series->count; i++)
        merge_point(&whole, &series->points[i]);
    return whole;
}

bool series_breaks_before(const struct time_series *series, size_t index)
{
    return index > 0 && series->points[index].gap_s > series->width_s;
}
