/* What is kept of one recording. Its size depends on the meters, and not on the rows. */
#pragma once

#include "chart/disturbed_periods.h"
#include "chart/series.h"
#include "recording/reader.h"

struct track {
    struct time_series series;
    enum indicator indicator;
    unsigned shares; /* of the points that the timeline may hold */
};

struct timeline {
    struct recording_metadata metadata;
    json_t *files, *warnings; /* arrays of text */
    size_t rows;
    double from_s, to_s;

    struct track *tracks;
    size_t track_count;
    json_t *indices; /* of the tracks, by name */
    size_t shares;
    double points_per_share;
    struct disturbed_periods disturbances;
};

struct timeline *timeline_new(void);
void timeline_free(struct timeline *timeline);

/* The index of the meter's track, which is added if it is new. A negative errno past the limit. */
int timeline_track(struct timeline *timeline, const struct meter_record *record);

/* Takes a gauge's level or a counter's total. NAN ends the line. */
void timeline_put(struct timeline *timeline, size_t track, double time_s, double value);

void timeline_forget_before(struct timeline *timeline, double time_s);

/* Call before drawing: meters that were added late have reduced the others' point budgets. */
void timeline_downsample(struct timeline *timeline);
