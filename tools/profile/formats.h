/* The files that a profile can be. */
#pragma once

#include "output/output.h"
#include "profile/profile.h"

struct profile_format {
    const char *name;
    const char *endings[5]; /* of the files that are taken to be such */

    /* A failure to write stays in the stream's error flag. */
    int (*write)(FILE *stream, const struct profile *profile);
};

extern const struct profile_format html_format, folded_format, pprof_format, json_profile_format;

/* By name, or without one by the path's ending. NULL where it is none of them. */
const struct profile_format *format_for(const char *name, const char *path);

/* Closes the output. */
int profile_write(struct output *output, const struct profile_format *format,
                  const struct profile *profile);

/* Replaces the file whole or not at all. */
int profile_save(const char *path, const struct profile_format *format,
                 const struct profile *profile);
