/* A digest in Prometheus's text format. */
#pragma once

#include "live/latest_values.h"
#include "serve/http.h"

/* Start it zeroed. */
struct metrics {
    struct metric_line *lines; /* family by family */
    size_t line_count;
    char *fixed; /* what changes only with the machine */
    char *text;
    size_t size;
    uint64_t list_version, value_version; /* the digest's, when these were made */
};

/* The text is made anew only after the digest has changed. */
struct reply metrics_reply(struct metrics *metrics, const struct latest_values *latest);
void metrics_free(struct metrics *metrics);
