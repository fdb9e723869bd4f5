/* A cursor, which the rest of Prony may look into for a frame's exact words. */
#pragma once

#include "board/meter.h"

struct prony_cursor {
    const struct prony_meter *meter;
    uint64_t generation; /* with `ring_offset`, names the ring that `next` counts in */
    size_t ring_offset;
    uint64_t next;
    bool restarted; /* since the last frame that was handed over */
    bool has_frame;
    uint64_t *words, *spare; /* the current frame, by column; and room to copy the next */
    uint64_t *buffer;        /* holds both */
};

/* Goes back to the oldest frame that the ring still holds. */
void cursor_rewind(struct prony_cursor *cursor);
