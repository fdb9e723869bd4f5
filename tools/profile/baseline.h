/* A baseline: an earlier profile of the same work, to find the functions that became slower. */
#pragma once

#include "output/json.h"

struct function;

extern const struct json_format profile_document;

/* Loads a table for baseline_cpu_s(). The caller releases it. */
int baseline_load(const char *path, json_t **baseline);

/* A function's self time in the baseline; 0 if it had no samples. */
double baseline_cpu_s(const json_t *baseline, const struct function *function);
