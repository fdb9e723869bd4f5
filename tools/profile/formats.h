/* The output formats of a profile. */
#pragma once

#include "output/output.h"
#include "profile/profile.h"

struct profile_format {
    const char *name;
    const char *extensions[5]; /* file name extensions that select this format */

    /* A failure to write stays in the stream's error flag. */
    int (*write)(FILE *stream, const struct profile *profile);
};

extern const struct profile_format html_format, folded_format, pprof_format, json_profile_format;

/* Finds a format by name, or by the path's extension if `name` is NULL. Returns NULL if none
 * matches. */
const struct profile_format *profile_format_find(const char *name, const char *path);

/* Closes the output. */
int profile_write(struct output *output, const struct profile_format *format,
                  const struct profile *profile);

/* Prints the totals and the top functions. `path` is where the profile was saved, or NULL. */
void top_functions_print(FILE *stream, const struct profile *profile, const char *path);
