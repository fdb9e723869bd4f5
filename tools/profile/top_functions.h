/* What the command prints. */
#pragma once

#include "profile/profile.h"

/* The heaviest, for people. `path` is where the profile was saved, or NULL. */
void top_functions_print(FILE *stream, const struct profile *profile, const char *path);
