#pragma once

#include <jansson.h>

/* The results as a text table, with `margin` before each line. The caller frees it. Returns NULL if
 * memory runs out. */
char *results_table(const json_t *results, const char *margin);
