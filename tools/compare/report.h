/* A comparison as text and as JSON. Any JSON report can later serve as a baseline. */
#pragma once

#include "compare/comparison.h"

#define MIN_REPORTED_CLOCK_SHARE 0.25 /* of the difference in time */

/* Returns a new JSON array of warnings about the result. */
json_t *comparison_warnings(const struct comparison *comparison);

void comparison_print(FILE *stream, const struct comparison *comparison);
json_t *comparison_to_json(const struct comparison *comparison);

/* Reads the runs, not the results. Free the comparison even after a failure. */
int comparison_load(const char *path, struct comparison *comparison);
