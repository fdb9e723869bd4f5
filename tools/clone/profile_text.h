/* Writes a load profile as JSON that is easy to read and edit, with one line per step. */
#pragma once

#include "load/profile.h"

#include <stdio.h>

/* `kept` is the profile whose other levels and comments stay; it may be zeroed. */
void load_profile_write(FILE *stream, const struct load_profile *kept,
                        const struct load_level *level, const char *source, const char *machine);

/* Prints a summary: the level's duration and mean rates. */
void load_level_print(FILE *stream, const struct load_level *level);
