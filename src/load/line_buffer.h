/* Buffers of cache lines. */
#pragma once

#include <stddef.h>

struct line_buffer {
    char *start; /* aligned to a huge page */
    char *mapping;
    size_t mapped;
};

/* Requests huge pages, so that a cache miss is not also a TLB miss. A zeroed buffer may be
 * closed. */
int line_buffer_open(struct line_buffer *buffer, size_t bytes);
void line_buffer_close(struct line_buffer *buffer);

/* Links the lines into one random cycle for pointer chasing, beginning at `start`. They are written
 * in that order, which leaves the caches as a full pass would. */
void link_random_cycle(char *start, size_t count);
