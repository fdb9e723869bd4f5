#pragma once

#include <jansson.h>

/* The regions' results for people, with `margin` before each line. Free it. NULL without memory. */
char *results_table(const json_t *results, const char *margin);
