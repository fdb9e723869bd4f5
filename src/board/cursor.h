/* A cursor's fields, for code within Prony that needs a frame's raw words. */
#pragma once

#include "board/meter.h"

struct prony_cursor {
    const struct prony_meter *meter;
    uint64_t generation; /* with `ring_offset`, identifies the ring that `next` counts in */
    size_t ring_offset;
    uint64_t next;
    bool restarted; /* since the last frame that was returned */
    bool has_frame;
    uint64_t *words, *spare; /* the current frame, by column; and space for the next */
    uint64_t *buffer;        /* holds both */
};

/* Goes back to the oldest frame that the ring still holds. */
void cursor_rewind(struct prony_cursor *cursor);
