#include "chart/timeline.h"

#include "base/text.h"
#include "recording/reader.h"
#include "util/alloc.h"

/* A point takes at most 27 bytes of the page. */
enum { BASE_POINTS = 160000, POINTS_FOR_EACH_METER = 100, MAX_POINTS = 4096, MIN_POINTS = 32 };

struct timeline *timeline_new(void)
{
    struct timeline *timeline = must(calloc(1, sizeof *timeline));
    timeline->metadata.origin_s = NAN;
    timeline->files = must(json_array());
    timeline->warnings = must(json_array());
    timeline->from_s = INFINITY;
    timeline->to_s = -INFINITY;
    return timeline;
}

void timeline_free(struct timeline *timeline)
{
    for (size_t i = 0; i < timeline->track_count; i++)
        free(timeline->tracks[i].series.points);
    free(timeline->tracks);
    json_decref(timeline->files);
    json_decref(timeline->warnings);
    json_decref(timeline->indices);
    free(timeline);
}

/* Where CPUs are many, detail goes to the whole machine first, and then to the heat maps. */
static unsigned shares_for(const char *name)
{
    static const char *const numerous[] = {"cpu[0-9]*", "core[0-9]*", "l3cache[0-9]*", NULL};
    static const char *const mapped[] = {"*.busy_pct", "*.clock_mhz", "*.temp_c", NULL};
    return !matches_globs(numerous, name) ? 32 : matches_globs(mapped, name) ? 6 : 1;
}

static size_t point_budget(const struct timeline *timeline, const struct track *track)
{
    size_t max_points = (size_t)(timeline->points_per_share * track->shares);
    return max_points < MIN_POINTS ? MIN_POINTS : max_points > MAX_POINTS ? MAX_POINTS : max_points;
}

int timeline_track(struct timeline *timeline, const struct meter_record *record)
{
    if (timeline->track_count == READER_MAX_METERS &&
        !json_object_get(timeline->indices, record->name))
        return fail(-E2BIG, "more meters than the limit of %d", READER_MAX_METERS);
    size_t index = ordinal_of(&timeline->indices, record->name);
    if (index < timeline->track_count)
        return (int)index;

    struct track *track = PUSH(timeline->tracks, timeline->track_count);
    series_init(&track->series, record);
    track->indicator = indicator_of(record->name);
    track->shares = shares_for(record->name);
    timeline->shares += track->shares;
    timeline->points_per_share =
        (double)(BASE_POINTS + POINTS_FOR_EACH_METER * index) / (double)timeline->shares;
    return (int)index;
}

void timeline_put(struct timeline *timeline, size_t index, double time_s, double value)
{
    struct track *track = &timeline->tracks[index];
    struct time_series *series = &track->series;
    if (time_s < timeline->from_s)
        timeline->from_s = time_s;
    if (time_s > timeline->to_s)
        timeline->to_s = time_s;

    double from_s =
        track->indicator && series_is_contiguous(series, time_s) ? series->previous_s : time_s;
    size_t count = series->count;
    double level = series_put(series, time_s, value);
    if (series->count > count)
        series_downsample(series, point_budget(timeline, track));
    if (track->indicator && !isnan(level))
        disturbances_add(&timeline->disturbances, track->indicator, from_s, time_s, level,
                         timeline->metadata.cpu_count);
}

void timeline_forget_before(struct timeline *timeline, double time_s)
{
    for (size_t i = 0; i < timeline->track_count; i++)
        series_forget_before(&timeline->tracks[i].series, time_s);
    disturbances_forget_before(&timeline->disturbances, time_s);
    timeline->from_s = fmax(timeline->from_s, time_s);
}

void timeline_downsample(struct timeline *timeline)
{
    for (size_t i = 0; i < timeline->track_count; i++)
        series_downsample(&timeline->tracks[i].series,
                          point_budget(timeline, &timeline->tracks[i]));
}
