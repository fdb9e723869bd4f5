/* A meter in Prometheus's terms. */
#pragma once

#include "board/format.h"

#include <stdio.h>

struct metric_name {
    char family[METER_NAME_SIZE + 48];
    char labels[4 * METER_NAME_SIZE];
    double to_base_unit;
};

/* The machine's meters become prony_SCOPE_QUANTITY_UNIT, with the scope's number as a label. An
 * application chooses its own names, so these go in labels too, where no two can collide. */
void metric_name_of(struct metric_name *metric, const struct meter_record *record);

/* The HELP and TYPE lines of the family, from its first meter. */
void introduce_family(FILE *stream, const struct metric_name *metric,
                      const struct meter_record *record);
