/* The live chart page: the last ten minutes of every meter, in bounded memory. */
#pragma once

#include "live/latest_values.h"

#include <stdio.h>

/* The page polls this, relative to its own address. */
#define LIVE_DATA_URL "data.json"

/* Start it zeroed. */
struct live_charts {
    struct timeline *timeline;
    int64_t origin_ns;
    struct chart_line *lines; /* one for each of the timeline's tracks */
    size_t line_count;
    uint64_t value_version;
};

/* Call after each latest_values_update(). */
void charts_update(struct live_charts *charts, const struct latest_values *latest);

void charts_write_page(FILE *stream, struct live_charts *charts);
void charts_write_data(FILE *stream, struct live_charts *charts);
void charts_free(struct live_charts *charts);
