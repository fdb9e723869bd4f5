/* Where a command's result goes. A failed write is an error that names the file. The result for a
 * regular file is held in memory, and replaces the file atomically when the output is closed. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

struct output {
    FILE *stream;
    const char *name;
    bool is_replaced; /* a regular file, as opposed to a pipe, a device or an open descriptor */
};

/* Keeps the numbers of closed standard streams from going to our own files, where messages would
 * then land. They still cannot be used, and a command that we run finds them closed. */
void output_reserve_streams(void);

/* Checks `path` now, so that a bad one is found before the work. NULL takes `otherwise`, and "-"
 * standard output. A file that is already one of our streams, as /dev/stdout is, keeps what it
 * holds. */
int output_open(struct output *output, const char *path, FILE *otherwise);

/* From here on, passing the limit on a file's size is a failed write and no fatal signal. */
FILE *output_begin(struct output *output);

int output_close(struct output *output);

/* For work that failed: leaves a regular file as it was found. */
void output_abandon(struct output *output);

/* By name, or through a link or another spelling. NULL is the same as nothing. */
bool same_file(const char *one, const char *other);
