/* Sums the regions of several processes or ranks, in time that is linear in their rows. */
#pragma once

#include "region/report.h"
#include "util/hash_index.h"

struct region_merge {
    struct region_report sum;
    struct hash_index rows; /* by parent and name */
    bool overflowed;        /* there were more paths than a report can have */
};

void region_merge_init(struct region_merge *merge);
void region_merge_free(struct region_merge *merge);

/* `places` has room for the report's rows. It gets the index of each in the sum, or NONE. */
void region_merge_add(struct region_merge *merge, const struct region_report *report,
                      uint32_t *places);

/* Whether a meter's values add up, unlike a mean or a peak. */
bool region_meter_is_sum(const struct region_meter *meter);
