/* One file of a recording, plain or compressed. It is readable after every write, even one that
 * fails. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <zstd.h>

struct recording_file {
    char *name;
    int fd;
    bool owns_fd, is_regular, has_name, created;
    uint64_t size; /* of what we have written */
    ZSTD_CCtx *compressor;
    char *frame; /* its output */
    size_t capacity;
};

/* A NULL path is standard output. A file that is not empty fails with -EEXIST unless `replace` is
 * set, in which case the first write truncates it. */
int recording_file_open(struct recording_file *file, const char *path, bool replace);

/* `text` is whole lines. */
int recording_file_write(struct recording_file *file, const char *text, size_t size);

/* Removes a file that we created and never wrote to. */
int recording_file_close(struct recording_file *file);
