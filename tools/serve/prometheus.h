/* The latest values in the Prometheus text exposition format. */
#pragma once

#include "live/latest_values.h"

#include <stdio.h>

/* Start it zeroed. */
struct prometheus_text {
    struct metric_line *lines; /* family by family */
    size_t line_count;
    char *machine_text;    /* what changes only with the machine */
    uint64_t list_version; /* of the latest_values that these were made from */
};

void prometheus_write(FILE *stream, struct prometheus_text *metrics,
                      const struct latest_values *latest);
void prometheus_free(struct prometheus_text *metrics);
