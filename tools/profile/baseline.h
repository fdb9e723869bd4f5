/* An earlier profile of the same work. Against it, the functions that now take longer show. */
#pragma once

#include "output/json_file.h"

struct function;

extern const struct json_format profile_document;

/* Gives a table for baseline_cpu_s(), to be released. */
int baseline_load(const char *path, json_t **baseline);

/* A function's own time then; 0 for one that had no sample. */
double baseline_cpu_s(const json_t *baseline, const struct function *function);
