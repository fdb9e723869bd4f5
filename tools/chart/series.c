#include "chart/series.h"

#include "base/statistics.h"
#include "util/alloc.h"

#include <float.h>
#include <stdlib.h>
#include <string.h>

/* Late samples and irregular logs make long steps too, so a gap must be far longer than usual. */
#define GAP_STEPS 10
#define MIN_GAP_S 1.0

void series_init(struct time_series *series, const struct meter_record *record)
{
    *series = (struct time_series){
        .record = *record,
        .end_s = -INFINITY,
        .totals = {.min = INFINITY, .max = -INFINITY},
        .newest.time_s = NAN,
        .level = NAN,
        .usual_step_s = NAN,
        .previous.time_s = NAN,
    };
}

/* Buckets are a power of two wide and aligned to time 0, so that all series line up. */
static inline void append(struct time_series *series, const struct series_point *point)
{
    double middle_s = (point->from_s + point->to_s) / 2;
    if (middle_s < series->end_s) {
        struct series_point *last = &series->points[series->count - 1];
        last->to_s = point->to_s;
        last->sum += point->sum;
        last->weight += point->weight;
        last->min = point->min < last->min ? point->min : last->min;
        last->max = point->max > last->max ? point->max : last->max;
        last->offset_s = 0;
        return;
    }
    if (series->count == series->capacity) {
        series->capacity += series->capacity / 4 + 16;
        series->points = must(reallocarray(series->points, series->capacity, sizeof *point));
    }
    series->points[series->count++] = *point;
    if (series->width_s > 0)
        series->end_s = (floor(middle_s / series->width_s) + 1) * series->width_s;
}

void series_downsample(struct time_series *series, size_t max_points)
{
    if (series->count <= max_points)
        return;
    if (series->width_s == 0)
        series->width_s =
            exp2(round(log2(fmax(series->totals.covered_s / (double)series->count, 1e-9))));
    while (series->count > max_points) {
        size_t count = series->count;
        series->width_s *= 2;
        series->end_s = -INFINITY;
        series->count = 0;
        for (size_t i = 0; i < count; i++)
            append(series, &series->points[i]);
    }
    series->capacity = series->count;
    series->points = must(reallocarray(series->points, series->capacity, sizeof *series->points));
}

static inline float narrow(double value)
{
    return value > FLT_MAX ? FLT_MAX : value < -FLT_MAX ? -FLT_MAX : (float)value;
}

/* Adds the samples at the previous time as a point. */
static inline void add_point(struct time_series *series, const struct held_samples *samples,
                             double from_s, double to_s, double offset_s)
{
    struct series_totals *totals = &series->totals;
    struct weighted_mean part = {0};
    weighted_mean_add(&part,
                      samples->count > 1 ? samples->sum / (double)samples->count : samples->sum,
                      (to_s - from_s) * series->previous.factor);
    totals->mean.sum += part.sum;
    totals->mean.weight += part.weight;
    totals->min = samples->min < totals->min ? samples->min : totals->min;
    totals->max = samples->max > totals->max ? samples->max : totals->max;
    totals->covered_s += to_s - from_s;
    totals->samples += samples->count;
    append(series,
           &(struct series_point){from_s, to_s, part.sum, narrow(part.weight), narrow(samples->min),
                                  narrow(samples->max), (float)offset_s});
}

static inline void release_held(struct time_series *series, double step_after_s)
{
    struct held_samples *held = &series->held;
    if (!held->count)
        return;
    const struct series_sample *sample = &series->previous;
    struct sample_span span =
        sample_span(series->has_interval_means,
                    sample->interval_s > 0 ? sample->interval_s : held->step_s, step_after_s);
    double from_s = sample->time_s - span.before_s;
    if (series->count && from_s < series->points[series->count - 1].to_s)
        from_s = series->points[series->count - 1].to_s;
    add_point(series, held, from_s, sample->time_s + span.after_s,
              series->has_interval_means ? 0 : (span.before_s - span.after_s) / 2);
    held->count = 0;
}

static void note_gap(struct series_gaps *gaps, double from_s, double to_s)
{
    gaps->count++;
    gaps->total_s += to_s - from_s;
    if (to_s - from_s > gaps->longest_to_s - gaps->longest_from_s) {
        gaps->longest_from_s = from_s;
        gaps->longest_to_s = to_s;
    }
}

static inline void commit_gauge(struct time_series *series, const struct series_sample *sample,
                                double step_s)
{
    struct held_samples *held = &series->held;
    double value = sample->value;
    if (step_s == 0 && held->count) {
        *held = (struct held_samples){held->count + 1, held->sum + value, fmin(held->min, value),
                                      fmax(held->max, value), held->step_s};
        return;
    }
    release_held(series, step_s);
    *held = (struct held_samples){1, value, value, value, step_s};
    series->previous = *sample;
}

/* A counter that decreased has been reset. */
static inline void commit_counter(struct time_series *series, const struct series_sample *sample,
                                  double step_s)
{
    if (step_s == 0)
        return;
    double from_s = series->previous.time_s, increase = sample->value - series->previous.value;
    series->previous = *sample;
    if (increase >= 0 && step_s > 0) {
        double rate = increase / step_s;
        add_point(series, &(struct held_samples){1, rate, rate, rate}, from_s, sample->time_s, 0);
    } else if (step_s > 0) {
        note_gap(&series->gaps, from_s, sample->time_s);
    } else if (increase > 0 && !isnan(from_s)) {
        series->totals.gap_increase += increase;
    }
}

static inline void commit(struct time_series *series, const struct series_sample *sample,
                          bool after_gap)
{
    double step_s = sample->time_s - series->previous.time_s;
    if (after_gap && !series->broken)
        note_gap(&series->gaps, series->previous.time_s, sample->time_s - sample->interval_s);
    if (after_gap || series->broken)
        step_s = NAN;
    series->broken = false;
    if (step_s > 0)
        series->usual_step_s =
            isnan(series->usual_step_s) ? step_s : 0.75 * series->usual_step_s + 0.25 * step_s;
    if (series->record.kind == PRONY_COUNTER)
        commit_counter(series, sample, step_s);
    else
        commit_gauge(series, sample, step_s);
}

static inline bool may_follow_gap(const struct time_series *series,
                                  const struct series_sample *sample)
{
    double step_s = sample->time_s - series->previous.time_s;
    return step_s > MIN_GAP_S && !(step_s <= GAP_STEPS * series->usual_step_s);
}

/* Commits the first waiting sample. Its long step is no gap where the rate of sampling changed. */
static void commit_waiting(struct time_series *series)
{
    struct series_sample *waiting = series->waiting;
    double steps_s[LENGTH(series->waiting)], usual_s = series->usual_step_s;
    size_t count = 0;
    for (size_t i = 1; i < series->waiting_count; i++)
        if (waiting[i].time_s > waiting[i - 1].time_s)
            steps_s[count++] = waiting[i].time_s - waiting[i - 1].time_s;
    sort_doubles(steps_s, count);
    if (count > 0)
        usual_s = fmax(usual_s, steps_s[(count - 1) / 2]);

    /* One short step alone says little about the rate. */
    bool is_known = count + series->totals.samples + series->held.count > 2;
    commit(series, waiting,
           is_known && may_follow_gap(series, waiting) &&
               waiting->time_s - series->previous.time_s > GAP_STEPS * usual_s);
    memmove(waiting, waiting + 1, --series->waiting_count * sizeof *waiting);
}

void series_flush(struct time_series *series)
{
    while (series->waiting_count > 0)
        commit_waiting(series);
    release_held(series, NAN);
}

void series_put(struct time_series *series, const struct series_sample *sample)
{
    if (isnan(sample->value)) {
        series_flush(series);
        series->broken = true;
        series->newest.time_s = series->level = NAN;
        return;
    }
    series->level_step_s = sample->time_s - series->newest.time_s;
    series->level = sample->value;
    if (series->record.kind == PRONY_COUNTER)
        series->level = series->level_step_s > 0 && sample->value >= series->newest.value
                            ? (sample->value - series->newest.value) / series->level_step_s
                            : NAN;
    series->newest = *sample;

    if (!series->waiting_count && !may_follow_gap(series, sample)) {
        commit(series, sample, false);
        return;
    }
    series->waiting[series->waiting_count++] = *sample;
    while (series->waiting_count == LENGTH(series->waiting) ||
           (series->waiting_count && !may_follow_gap(series, series->waiting)))
        commit_waiting(series);
}

void series_forget_before(struct time_series *series, double time_s)
{
    size_t old = 0;
    while (old < series->count && series->points[old].to_s < time_s)
        old++;
    if (old == 0)
        return;
    size_t samples = series->totals.samples * (series->count - old) / series->count;
    series->count -= old;
    memmove(series->points, series->points + old, series->count * sizeof *series->points);
    if (series->count == 0)
        series->end_s = -INFINITY;

    struct series_totals *totals = &series->totals;
    *totals = (struct series_totals){.min = INFINITY, .max = -INFINITY, .samples = samples};
    for (const struct series_point *point = series->points; point < series->points + series->count;
         point++) {
        totals->mean.sum += point->sum;
        totals->mean.weight += point->weight;
        totals->min = fmin(totals->min, point->min);
        totals->max = fmax(totals->max, point->max);
        totals->covered_s += point->to_s - point->from_s;
    }
}

double series_mean(const struct time_series *series)
{
    return weighted_mean_value(series->totals.mean);
}

double series_integral(const struct time_series *series)
{
    return series_mean(series) * series->totals.covered_s + series->totals.gap_increase;
}

bool series_breaks_before(const struct time_series *series, size_t index)
{
    const struct series_point *point = &series->points[index];
    return index > 0 &&
           point->from_s - point[-1].to_s > series->width_s + 1e-12 * (1 + fabs(point->from_s));
}
