/* The latest values in the Prometheus text exposition format. */
#pragma once

#include "live/latest_values.h"
#include "serve/http.h"

/* Start it zeroed. */
struct prometheus_text {
    struct metric_line *lines; /* family by family */
    size_t line_count;
    char *machine_text; /* what changes only with the machine */
    char *text;
    size_t size;
    uint64_t list_version, value_version; /* of the latest_values last used */
};

/* The text is cached until the values change. */
struct http_reply prometheus_reply(struct prometheus_text *metrics,
                                   const struct latest_values *latest);
void prometheus_free(struct prometheus_text *metrics);
