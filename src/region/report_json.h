/* Regions' results as the JSON document that docs/regions.md describes. */
#pragma once

#include "region/report.h"

#include <jansson.h>

/* Both return NULL if memory runs out. The second gives one row's `meters`. */
json_t *region_report_to_json(const struct region_report *report);
json_t *region_meters_to_json(const struct region_report *report, const struct region_row *row);

/* Adds PREFIX_min_s, _mean_s, _max_s and _imbalance_pct. Returns false if memory runs out. */
bool balance_to_json(json_t *meters, const char *prefix, const struct balance *balance);

/* Reads this release's document or that of 1.0. Free the report even after a failure. */
int region_report_from_json(const json_t *document, struct region_report *report);

/* The row of a region, or the total for a NULL path; or NULL. */
json_t *results_row(const json_t *results, const char *path);

/* NAN where the row lacks that meter. */
double results_row_value(const json_t *row, const char *meter);
