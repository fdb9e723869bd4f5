/* The lines of a text file: compressed or not, as UTF-8, with any system's line ends. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Stands in a line for a run of zero bytes, such as a crash leaves in a file. */
#define ZEROS_MARK '\x1a'

struct lines {
    const char *name;
    size_t number;     /* of the last line returned, from 1 */
    bool unterminated; /* that line had no line end */
    bool truncated;    /* the compressed stream stopped within a frame */
    bool is_partial;   /* that line had no line end, and looks shorter than it was meant to be */
    bool has_zeros;    /* some line so far has ZEROS_MARK */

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

/* Peeks at the buffered text that follows, which at first is a MiB, and at the length of the whole
 * lines in it. */
const char *lines_ahead(const struct lines *lines);
size_t lines_whole_length(const struct lines *lines, size_t at_most);
