/* What is kept of one recording: every sample while there is room, and then ever wider buckets. */
#pragma once

#include "chart/disturbed_periods.h"
#include "chart/region_bands.h"
#include "chart/series.h"
#include "client/carbon.h"
#include "recording/reader.h"

struct track {
    struct time_series series;
    enum indicator indicator;
    unsigned shares; /* of the points that the timeline may hold */
    int weights;     /* the track whose level weights this one's samples; or -1 */
};

struct timeline {
    struct recording_metadata metadata;
    json_t *files, *warnings; /* arrays of text */
    size_t rows;
    double from_s, to_s;
    bool is_live; /* the newest level of each track is its current one */
    struct carbon carbon;

    struct track *tracks;
    size_t track_count, weighted_count;
    json_t *indices; /* of the tracks, by name */
    size_t points, max_points;
    double points_per_share;
    struct disturbed_periods disturbances;
    struct region_bands regions;
};

struct timeline *timeline_new(size_t max_points);
void timeline_free(struct timeline *timeline);

/* The index of the meter's track, which is added if it is new. A negative errno past the limit. */
int timeline_track(struct timeline *timeline, const struct meter_record *record,
                   bool has_interval_means);

/* NULL where there is no such meter, or it has no points. */
const struct time_series *timeline_find(const struct timeline *timeline, const char *name);

/* Adds samples that were taken together. Their `meter` is the index of a track. `interval_s` is the
 * time that their means cover, where that is known; else 0. */
void timeline_put(struct timeline *timeline, const struct recording_sample *samples, size_t count,
                  double interval_s);

/* Call before reading the series. More samples may follow. */
void timeline_flush(struct timeline *timeline);

void timeline_forget_before(struct timeline *timeline, double time_s);

/* Downsamples until there are at most so many points, now and from now on. */
void timeline_limit(struct timeline *timeline, size_t max_points);

/* The most points that any track has for each of its shares, among those that can be reduced. */
double timeline_detail(const struct timeline *timeline);
void timeline_reduce_detail(struct timeline *timeline, double points_per_share);
