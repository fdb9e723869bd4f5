/* The text report of `prony profile`. */
#pragma once

#include "profile/profile.h"

/* Prints the totals and the top functions. `path` is where the profile was saved, or NULL. */
void top_functions_print(FILE *stream, const struct profile *profile, const char *path);
