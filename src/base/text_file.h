/* Text that a user may have saved again, in UTF-8, UTF-16 or Windows-1252. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

enum { TEXT_MAX_GROWTH = 3 }; /* the most bytes of UTF-8 that one byte decodes to */

struct text_decoder {
    const char *name;  /* of the file, for errors */
    char encoding[16]; /* empty while the bytes have been UTF-8 */
    bool started;
};

/* Writes a stream's next `*size` bytes to `text` as UTF-8 with no byte order mark. Returns the
 * length, or a negative errno. An incomplete last character is left in `bytes` and `*size`. */
ssize_t text_decode(struct text_decoder *decoder, char *bytes, size_t *size, char *text);

/* Reads a whole file or pipe. Gives UTF-8 with a NUL after it, to be freed even after a failure.
 * -ENODATA for an empty file, and -EFBIG beyond `max_mib`. */
int text_file_read(const char *path, size_t max_mib, char **text, size_t *size);
