/* Lays out a section and publishes it. */
#pragma once

#include "board/ring.h"

#include <sys/types.h>

struct ring_plan {
    int64_t period_ns;
    size_t meter_count;
};

struct section_location {
    const char *directory; /* created if missing; NULL keeps the section within this process */
    const char *name;      /* without SECTION_SUFFIX */
    mode_t mode;
    gid_t group; /* applied if the mode lets only the group read */
};

struct section_plan {
    struct section_location place;
    const struct ring_plan *rings;
    size_t ring_count;
    const struct meter_record *meters; /* those of the first ring, then the second's, and so on */
};

struct section_writer;

/* The section appears complete, with no frames. -EBUSY: its name has a running writer. */
int section_writer_create(const struct section_plan *plan, struct section_writer **writer);

/* Marks the section closed and removes its file. */
void section_writer_close(struct section_writer *writer);

/* For ring_write(), by one thread at a time for each ring. */
const struct ring *section_writer_ring(const struct section_writer *writer, size_t index);

struct section_header *section_writer_header(const struct section_writer *writer);
