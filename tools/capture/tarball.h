/* Writes a .tar.gz whose entries name no owner. A failed write shows at the close. */
#pragma once

#include "output/output.h"

#include <sys/types.h>

struct tarball {
    struct output output;
    struct gzFile_s *stream;
    size_t files;
    int status; /* of the first write that failed */
};

/* "-" is standard output. */
int tarball_open(struct tarball *tarball, const char *path);
int tarball_close(struct tarball *tarball);

/* A leading slash is dropped from `path`. Directories need no entries. */
void tarball_add_file(struct tarball *tarball, const char *path, const char *text, mode_t mode);
void tarball_add_link(struct tarball *tarball, const char *path, const char *target);
