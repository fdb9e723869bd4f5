/* Fills an attribution table over a period of time. */
#pragma once

#include "attribution/attribution_table.h"

/* A stop signal ends the period early. Beside a daemon, the period is a whole number of its frames.
 */
int observe_usage(struct attribution_table *table, const struct source_options *sources,
                  int64_t duration_ns);
