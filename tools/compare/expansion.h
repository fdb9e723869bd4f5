/* Expands the commands as they were typed into one for each combination of the parameters. */
#pragma once

#include "compare/comparison.h"

/* The lists are NULL-terminated. Names are given in order. The other lists have one entry for all
 * commands, or one for each, counted either as typed or as expanded. */
struct command_patterns {
    const char *const *commands, *const *names, *const *setups, *const *prepares, *const *cleanups;
    const char *input; /* or NULL */
    json_t *parameters;
};

/* Adds the commands to the comparison, with space for `capacity` runs. An error is the user's. */
int expand_commands(const struct command_patterns *patterns, size_t capacity,
                    struct comparison *comparison);
