/* What `prony ps` prints. */
#pragma once

#include "attribution/usage_rows.h"

#include <jansson.h>

struct usage_report {
    const struct attribution_table *table;
    enum usage_column order;
    size_t most_rows; /* of each list */
    json_t *warnings;
};

/* Adds a warning for each way in which the table is incomplete. */
void add_usage_warnings(const struct usage_report *report);

void print_usage_text(FILE *stream, const struct usage_report *report);
json_t *usage_to_json(const struct usage_report *report);
