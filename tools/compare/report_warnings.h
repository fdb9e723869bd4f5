#pragma once

#include "compare/comparison.h"

#define MIN_REPORTED_CLOCK_SHARE 0.25 /* of the difference in time */

/* Returns a new JSON array of warnings about the result. */
json_t *comparison_warnings(const struct comparison *comparison);
