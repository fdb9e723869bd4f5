/* The regions' results, as the JSON document that docs/regions.md describes. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

/* Returns NULL if memory runs out. */
json_t *results_snapshot(void);

/* Also true for NULL. */
bool results_are_empty(const json_t *results);

/* The row of a region, or the total for a NULL path; or NULL. */
json_t *results_row(const json_t *results, const char *path);

/* NAN where the row lacks that meter. */
double results_row_value(const json_t *row, const char *meter);

/* The results as a text table, with `margin` before each line. The caller frees it. Returns NULL if
 * memory runs out. */
char *results_table(const json_t *results, const char *margin);

/* The variable holds the path of a memfd with this name. Each process appends one line of JSON. */
#define REGION_SINK_VARIABLE "PRONY_REGION_SINK"
#define REGION_SINK_NAME     "prony-regions"

/* Sends the results to the `prony stat` that runs this program, if there is one. */
void results_send_to_stat(void);
