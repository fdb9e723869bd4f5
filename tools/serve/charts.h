/* A digest's recent past, for the viewer's page. */
#pragma once

#include "live/latest_values.h"
#include "serve/http.h"

struct cached_text {
    char *text;
    size_t size;
    uint64_t value_version; /* the digest's, when it was made */
};

/* Start it zeroed. */
struct charts {
    struct live *live;
    int *columns;             /* of each of the digest's meters; negative past the page's limit */
    struct chart_line *lines; /* by column */
    size_t line_count;
    uint64_t list_version, value_version;
    struct cached_text page, data;
};

/* Call it after each update of the digest. */
void charts_update(struct charts *charts, const struct latest_values *latest);

/* For the page and for the data that it polls; no reply for any other path. */
struct reply charts_reply(struct charts *charts, const char *path);
void charts_free(struct charts *charts);
