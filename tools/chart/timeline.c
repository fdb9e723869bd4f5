#include "chart/timeline.h"

#include "base/text.h"
#include "board/naming.h"
#include "util/alloc.h"

enum { MIN_POINTS = 32 };

/* A ratio is weighted by its denominator, as in `stat`: the clock, for one, by busy time. Each
 * quantity takes the first of its weights that the same scope has. */
static const struct {
    const char *quantity, *weights[2];
} weighted_quantities[] = {
    {"clock_mhz", {"clock_time_s", "busy_pct"}},
    {"instructions_per_cycle", {"cycles", "busy_pct"}},
    {"core_contention_pct", {"core_probe_time_s"}},
    {"cache_contention_pct", {"cache_probe_time_s"}},
};

struct timeline *timeline_new(size_t max_points)
{
    struct timeline *timeline = must(calloc(1, sizeof *timeline));
    timeline->metadata.origin_s = NAN;
    timeline->files = must(json_array());
    timeline->warnings = must(json_array());
    timeline->from_s = INFINITY;
    timeline->to_s = -INFINITY;
    timeline->max_points = max_points;
    timeline->points_per_share = INFINITY;
    return timeline;
}

void timeline_free(struct timeline *timeline)
{
    for (size_t i = 0; i < timeline->track_count; i++)
        free(timeline->tracks[i].series.points);
    free(timeline->tracks);
    region_bands_free(&timeline->regions);
    json_decref(timeline->files);
    json_decref(timeline->warnings);
    json_decref(timeline->indices);
    free(timeline);
}

/* Detail goes to power first, then to the rest of the whole machine, and then to the heat maps. */
static unsigned shares_for(const struct meter_record *record)
{
    static const char *const numerous[] = {"cpu[0-9]*", "core[0-9]*", "l3cache[0-9]*", NULL};
    static const char *const mapped[] = {"*.busy_pct", "*.clock_mhz", "*.temp_c", NULL};
    if (matches_globs(numerous, record->name))
        return matches_globs(mapped, record->name) ? 6 : 1;
    return *record->unit && has_word("W J", record->unit) ? 64 : 32;
}

static int index_of(const struct timeline *timeline, const char *name)
{
    const json_t *index = json_object_get(timeline->indices, name);
    return index ? (int)json_integer_value(index) : -1;
}

const struct time_series *timeline_find(const struct timeline *timeline, const char *name)
{
    int index = index_of(timeline, name);
    return index >= 0 && timeline->tracks[index].series.count ? &timeline->tracks[index].series
                                                              : NULL;
}

/* Called for each new meter, which may be a weighted one or a weight. */
static void find_weights(struct timeline *timeline, const char *new_name)
{
    int scope_length = (int)(meter_quantity(new_name) - new_name);
    for (size_t i = 0; scope_length > 0 && i < LENGTH(weighted_quantities); i++) {
        char name[METER_NAME_SIZE];
        text_format(name, sizeof name, "%.*s%s", scope_length, new_name,
                    weighted_quantities[i].quantity);
        int weighted = index_of(timeline, name), weights = -1;
        if (weighted < 0 || timeline->tracks[weighted].series.record.kind != PRONY_GAUGE)
            continue;
        const char *const *choices = weighted_quantities[i].weights;
        for (size_t j = 0; j < LENGTH(weighted_quantities->weights) && choices[j] && weights < 0;
             j++)
            if (text_format(name, sizeof name, "%.*s%s", scope_length, new_name, choices[j]))
                weights = index_of(timeline, name);
        timeline->weighted_count += weights >= 0 && timeline->tracks[weighted].weights < 0;
        timeline->tracks[weighted].weights = weights;
    }
}

int timeline_track(struct timeline *timeline, const struct meter_record *record,
                   bool has_interval_means)
{
    if (timeline->track_count == READER_MAX_METERS && index_of(timeline, record->name) < 0)
        return fail(-E2BIG, "more meters than the limit of %d", READER_MAX_METERS);
    size_t index = ordinal_of(&timeline->indices, record->name);
    if (index < timeline->track_count)
        return (int)index;

    struct track *track = PUSH(timeline->tracks, timeline->track_count);
    series_init(&track->series, record);
    track->series.has_interval_means = has_interval_means;
    track->indicator = indicator_of(record->name);
    track->shares = shares_for(record);
    track->weights = -1;
    find_weights(timeline, record->name);
    return (int)index;
}

static void limit_track(struct timeline *timeline, struct track *track)
{
    double max_points = fmax(timeline->points_per_share * track->shares, MIN_POINTS);
    size_t count = track->series.count;
    if ((double)count > max_points)
        series_downsample(&track->series, (size_t)max_points);
    timeline->points -= count - track->series.count;
}

double timeline_detail(const struct timeline *timeline)
{
    double most = 0;
    for (const struct track *track = timeline->tracks;
         track < timeline->tracks + timeline->track_count; track++)
        if (track->series.count > MIN_POINTS)
            most = fmax(most, (double)track->series.count / track->shares);
    return most;
}

void timeline_reduce_detail(struct timeline *timeline, double points_per_share)
{
    timeline->points_per_share = fmin(timeline->points_per_share, points_per_share);
    for (size_t i = 0; i < timeline->track_count; i++)
        limit_track(timeline, &timeline->tracks[i]);
}

void timeline_limit(struct timeline *timeline, size_t max_points)
{
    timeline->max_points = max_points;
    while (timeline->points > max_points + MIN_POINTS * timeline->track_count)
        timeline_reduce_detail(timeline, 0.9 * timeline_detail(timeline));
}

/* A sample that follows unknown ones is as heavy as the last step of its weights, and no more. */
static double weight_factor(const struct time_series *weights, double step_s)
{
    double share = weights->record.kind == PRONY_COUNTER && step_s > weights->level_step_s
                       ? weights->level_step_s / step_s
                       : 1;
    return fmax(weights->level * share, 1e-9);
}

static inline void put_sample(struct timeline *timeline, const struct recording_sample *given,
                              double interval_s)
{
    struct track *track = &timeline->tracks[given->meter];
    struct time_series *series = &track->series;
    struct series_sample sample = {given->time_s, given->value, interval_s, 1};
    if (track->weights >= 0)
        sample.factor = weight_factor(&timeline->tracks[track->weights].series,
                                      sample.time_s - series->newest.time_s);
    size_t count = series->count;
    series_put(series, &sample);
    if (series->count > count) {
        timeline->points += series->count - count;
        limit_track(timeline, track);
    }
    if (track->indicator && !isnan(series->level)) {
        bool follows =
            series->level_step_s > 0 && !(series->level_step_s > 10 * series->usual_step_s);
        disturbances_add(&timeline->disturbances, track->indicator,
                         sample.time_s - (follows ? series->level_step_s : interval_s),
                         sample.time_s, series->level, timeline->metadata.cpu_count);
    }
}

void timeline_put(struct timeline *timeline, const struct recording_sample *samples, size_t count,
                  double interval_s)
{
    const struct recording_sample *end = samples + count;
    for (const struct recording_sample *sample = samples; sample < end; sample++) {
        if (sample->time_s - interval_s < timeline->from_s)
            timeline->from_s = sample->time_s - interval_s;
        if (sample->time_s > timeline->to_s)
            timeline->to_s = sample->time_s;
        if (timeline->tracks[sample->meter].weights < 0)
            put_sample(timeline, sample, interval_s);
    }
    for (const struct recording_sample *sample = samples; timeline->weighted_count && sample < end;
         sample++)
        if (timeline->tracks[sample->meter].weights >= 0)
            put_sample(timeline, sample, interval_s);
    timeline_limit(timeline, timeline->max_points);
}

static void count_points(struct timeline *timeline)
{
    timeline->points = 0;
    for (size_t i = 0; i < timeline->track_count; i++)
        timeline->points += timeline->tracks[i].series.count;
}

void timeline_flush(struct timeline *timeline)
{
    region_bands_flush(&timeline->regions);
    for (size_t i = 0; i < timeline->track_count; i++)
        series_flush(&timeline->tracks[i].series);
    count_points(timeline);
}

void timeline_forget_before(struct timeline *timeline, double time_s)
{
    for (size_t i = 0; i < timeline->track_count; i++)
        series_forget_before(&timeline->tracks[i].series, time_s);
    count_points(timeline);
    disturbances_forget_before(&timeline->disturbances, time_s);
    timeline->from_s = fmax(timeline->from_s, time_s);
}
