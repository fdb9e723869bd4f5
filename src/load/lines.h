/* Buffers of cache lines. */
#pragma once

#include <stddef.h>

struct line_buffer {
    char *start; /* on a huge page's boundary */
    char *mapping;
    size_t mapped;
};

/* Asks for huge pages, so that a miss in the cache is not also one in the TLB. A zeroed buffer may
 * be closed. */
int line_buffer_open(struct line_buffer *buffer, size_t bytes);
void line_buffer_close(struct line_buffer *buffer);

/* Makes each line point to the next, in one random cycle that begins at `start`. They are written
 * in that order, which leaves the caches as a whole lap would. */
void link_lines(char *start, size_t count);
