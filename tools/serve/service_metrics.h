/* The attribution table's cgroups, as Prometheus series. */
#pragma once

#include "attribution/attribution_table.h"

#include <stdio.h>

struct service_metrics {
    struct attribution_table table;
    int64_t interval_ns; /* until the next scan */
    char *text;          /* as of the last scan; NULL until it is wanted */
    size_t size;
};

/* As for attribution_open(), a failure leaves only the machine's totals. */
int service_metrics_open(struct service_metrics *metrics, size_t max_cgroups);
void service_metrics_close(struct service_metrics *metrics);

/* Call it after each update of `latest`. */
void service_metrics_update(struct service_metrics *metrics, const struct latest_values *latest);

void service_metrics_write(FILE *stream, struct service_metrics *metrics);
