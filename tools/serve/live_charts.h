/* The live chart page: the last ten minutes of every meter, in bounded memory. */
#pragma once

#include "live/latest_values.h"
#include "serve/http.h"

struct cached_text {
    char *text;
    size_t size;
    uint64_t value_version; /* of the latest_values that it was made from */
};

/* Start it zeroed. */
struct live_charts {
    struct timeline *timeline;
    int64_t origin_ns;
    int *columns;             /* for each meter; negative past the page's limit */
    struct chart_line *lines; /* by column */
    size_t line_count;
    uint64_t list_version, value_version;
    struct cached_text page, data;
};

/* Call after each latest_values_update(). */
void charts_update(struct live_charts *charts, const struct latest_values *latest);

/* For the page and for the data that it polls; no reply for any other path. */
struct http_reply charts_reply(struct live_charts *charts, const char *path);
void charts_free(struct live_charts *charts);
