/* Benchmark parameters, and the commands that result from putting their values for {NAME}.
 * A set of parameters is a JSON object that maps each name to an array of strings. */
#pragma once

#include <jansson.h>

/* `values` are separated by commas; "\," and "\\" stand for a comma and a backslash. */
int parameters_add_list(json_t *parameters, const char *name, const char *values);

/* The decimal numbers from `min` to `max`. A NULL `step` is 1. */
int parameters_add_scan(json_t *parameters, const char *name, const char *min, const char *max,
                        const char *step);

/* The number of combinations, or some number over MAX_COMMANDS. */
size_t parameters_count(json_t *parameters);

/* A new object that maps each name to one value. The first parameter varies fastest. */
json_t *parameters_combination(json_t *parameters, size_t index);

/* These return a new string. The first gives NULL for NULL, and leaves other braces as they are. */
char *parameters_substitute(json_t *combination, const char *text);

/* "COMMAND (NAME = VALUE)", with the parameters that `pattern` does not use; NULL if it uses all.
 */
char *parameters_default_name(json_t *combination, const char *pattern);
