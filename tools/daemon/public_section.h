/* A copy of the daemon's meters that anyone may read: no two frames are less than a second apart,
 * since faster energy readings tell what other users' code is doing (CVE-2020-8694). */
#pragma once

#include "board/section_writer.h"
#include "client/accumulator.h"

struct public_ring {
    struct prony_cursor *cursor;
    struct accumulator accumulator;
    uint64_t *words;
    int64_t written_ns; /* 0 before the first frame */
};

/* A zeroed one may be updated and closed. */
struct public_section {
    struct section_writer *writer;
    struct public_ring rings[SECTION_MAX_RINGS];
    size_t ring_count;
};

/* Copies one section of `board`, which must outlive the copy. Close it even after a failure. */
int public_section_open(const struct prony_board *board, const struct section *original,
                        const char *directory, const char *name, struct public_section *section);
void public_section_close(struct public_section *section);

/* Call it a few times a second. */
void public_section_update(struct public_section *section);
