/* A file that a user may have saved again, read whole. */
#pragma once

#include <stddef.h>

/* Takes a pipe too, and UTF-8 or marked UTF-16. Gives UTF-8 with no mark and a NUL after it, to be
 * freed even after a failure. -ENODATA for an empty file, and -EFBIG beyond `most_mib`. */
int text_file_read(const char *path, size_t most_mib, char **text, size_t *size);
