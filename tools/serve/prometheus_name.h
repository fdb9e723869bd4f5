/* Maps a meter to a Prometheus metric name, labels and base unit. */
#pragma once

#include "board/format.h"

#include <stdio.h>

struct prometheus_name {
    char family[METER_NAME_SIZE + 48];
    char labels[4 * METER_NAME_SIZE];
    double to_base_unit;
};

/* The machine's meters become prony_SCOPE_QUANTITY_UNIT, with the scope's number as a label. An
 * application chooses its own names, so these go in labels too, where no two can collide. */
void prometheus_name_of(struct prometheus_name *metric, const struct meter_record *record);

/* The HELP and TYPE lines. A family whose name ends in _total is a counter. */
void print_header(FILE *stream, const char *family, const char *help);

/* NAME="VALUE", from any bytes. A control character, or a byte that is not UTF-8, becomes U+FFFD
 * and its hex digits, so that different values stay different. */
void print_label(FILE *stream, const char *name, const char *value);

/* The HELP and TYPE lines of the family, from its first meter. */
void print_family_header(FILE *stream, const struct prometheus_name *metric,
                         const struct meter_record *record);
