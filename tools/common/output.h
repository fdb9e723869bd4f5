/* Where a command's result goes. A failed write is an error that names the file. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

struct output {
    FILE *stream;
    const char *name;
    bool is_file, created;
};

/* Opens `path` now, so that a bad one is found before the work, but leaves what it holds until
 * output_begin(). NULL takes `otherwise`, and "-" standard output. */
int output_open(struct output *output, const char *path, FILE *otherwise);
FILE *output_begin(struct output *output);
int output_close(struct output *output);

/* For work that failed before output_begin(): leaves things as they were found. */
void output_abandon(struct output *output);
