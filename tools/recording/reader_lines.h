/* The lines of a text file: compressed or not, as UTF-8, with any system's line ends. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct lines {
    const char *name;
    size_t number;     /* of the last line returned, from 1 */
    bool unterminated; /* that line had no line end */
    bool truncated;    /* the compressed stream stopped within a frame */
    bool is_partial;   /* that line had no line end, and looks shorter than it was meant to be */

    struct decoder *decoder;
    char *buffer;
    size_t start, end; /* the buffered text that has not been returned yet */
    bool at_eof;
    struct line_shape {
        size_t delimiters;
        size_t last_width; /* of the last cell, if that starts as a number; else 0 */
        bool has_return;
    } shape; /* of the last whole line that has been in the buffer */
};

/* "-" is standard input. Close it even where this fails. */
int lines_open(struct lines *lines, const char *path);
void lines_close(struct lines *lines);

/* Returns 1 and a line that may be changed until the next call, 0 at the end, or a negative errno.
 * A quoted cell may hold line ends. */
int lines_next(struct lines *lines, char **line);

/* Peeks at the buffered text that follows. */
const char *lines_ahead(const struct lines *lines);
