/* The output formats of a profile. */
#pragma once

#include "output/output.h"
#include "profile/profile.h"

/* A failure to write stays in the stream's error flag. */
typedef int profile_format(FILE *stream, const struct profile *profile);

profile_format profile_write_html, profile_write_folded, profile_write_pprof, profile_write_json;

/* Finds a format by name, or by the path's extension if `name` is NULL. Returns NULL if none
 * matches. */
profile_format *profile_format_find(const char *name, const char *path);

/* Closes the output. */
int profile_write(struct output *output, profile_format *format, const struct profile *profile);

enum { FIGURE_WIDTH = 9, SHARE_WIDTH = 6 };

/* Prints the busiest threads, unless all have one name and no split was asked for. */
void threads_print(FILE *stream, const struct profile *profile);

/* Prints the totals and the top functions. `path` is where the profile was saved, or NULL. */
void top_functions_print(FILE *stream, const struct profile *profile, const char *path);
