/* The live chart page: the last ten minutes of every meter, in bounded memory. */
#pragma once

#include "live/latest_values.h"

#include <stdio.h>

/* The page polls the status, and fetches the data when its version changes. Both are relative to
 * the page's address. */
#define LIVE_DATA_URL   "data.json"
#define LIVE_STATUS_URL "status.json"

/* Start it zeroed. */
struct live_charts {
    struct timeline *timeline;
    int64_t origin_ns;
    struct chart_line *lines; /* one for each of the timeline's tracks */
    size_t line_count;
    struct recording_sample *samples; /* of the update in progress */
    size_t sample_count;
    uint64_t value_version;
};

/* Call after each latest_values_update(). */
void charts_update(struct live_charts *charts, const struct latest_values *latest);

void charts_write_page(FILE *stream, struct live_charts *charts);
void charts_write_data(FILE *stream, struct live_charts *charts);
void charts_write_status(FILE *stream, const struct latest_values *latest);
void charts_free(struct live_charts *charts);
