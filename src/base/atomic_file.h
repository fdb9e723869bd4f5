/* Replaces a regular file whole or not at all, by renaming a temporary file over it. */
#pragma once

#include <stddef.h>

enum {
    ATOMIC_PRIVATE = 1, /* only its owner may read a new file */
    ATOMIC_SYNC = 2,    /* the data reach the disk before the rename */

    /* An empty file has nothing to lose, and whoever made it, as with mkstemp, may hold it open. */
    ATOMIC_FILL_EMPTY = 4,
};

/* Keeps the file's mode, owner and links. A file that a rename cannot replace in that way, such as
 * one in a read-only directory, is overwritten once space for the data has been reserved. */
int atomic_file_write(const char *path, const void *data, size_t size, unsigned flags);

/* Whether `path` could be written, to find out before the work. It changes nothing. */
int atomic_file_check(const char *path);
