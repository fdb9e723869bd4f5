/* Where a command's result goes. A failed write is an error that names the file. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

struct output {
    FILE *stream;
    const char *name;
    bool is_file, created;
};

/* Keeps the numbers of closed standard streams from going to our own files, where messages would
 * then land. They still cannot be used, and a command that we run finds them closed. */
void output_reserve_streams(void);

/* Opens `path` now, so that a bad one is found before the work, but leaves what it holds until
 * output_begin(). NULL takes `otherwise`, and "-" standard output. A file that is already one of
 * our streams, as /dev/stdout is, keeps what it holds. */
int output_open(struct output *output, const char *path, FILE *otherwise);

/* From here on, passing the limit on a file's size is a failed write and no fatal signal. */
FILE *output_begin(struct output *output);

/* After a failed write, a file that we created is removed. */
int output_close(struct output *output);

/* For work that failed before output_begin(): leaves things as they were found. */
void output_abandon(struct output *output);
