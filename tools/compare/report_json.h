/* A comparison in JSON. Any such document serves later as a baseline. */
#pragma once

#include "compare/comparison.h"

json_t *comparison_to_json(const struct comparison *comparison);

/* Reads the runs, not the results. Free the comparison even after a failure. */
int comparison_load(const char *path, struct comparison *comparison);
