#include "load/memory_walk.h"

static int mem_write_open(void *walk, struct prony_trigger_setup *setup)
{
    static const struct walk_defaults defaults = {
        .variant = "simd",
        .pattern = "sequential",
        .streams = true,
        .writes = true,
        .events_per_line = LINE_BYTES,
    };
    int status = walk_open(walk, setup, &defaults);

    /* An ordinary store reads its line first (write-allocate). */
    const struct memory_walk *self = walk;
    setup->effects[PRONY_MEM_READ] = self->touch != self->kernels->stream;
    return status;
}

const struct prony_trigger mem_write_trigger = {
    .size = sizeof(struct prony_trigger),
    .name = "mem-write",
    .summary = "bytes written to memory",
    .unit = "B",
    .variants = WALK_VARIANTS,
    .patterns = WALK_PATTERNS,
    .reach = PRONY_IN_MEMORY,
    .state_size = sizeof(struct memory_walk),
    .open = mem_write_open,
    .fire = walk_fire,
    .close = walk_close,
};
