#include "load/memory_walk.h"

#include <string.h>

static int mem_read_open(void *walk, struct prony_trigger_setup *setup)
{
    static const struct walk_defaults defaults = {
        .variant = "simd", .pattern = "sequential", .events_per_line = LINE_BYTES};
    /* With sequential access, the prefetchers fetch each line before a load can miss. */
    if (setup->pattern && strcmp(setup->pattern, "sequential") != 0)
        setup->effects[PRONY_L3_MISSES] = 1.0 / LINE_BYTES;

    bool is_free_to_choose = !setup->variant && !setup->pattern && !setup->cache;
    int status = walk_open(walk, setup, &defaults);
    if (status == 0 && is_free_to_choose)
        walk_choose_fastest_read(walk, setup);
    return status;
}

const struct prony_trigger mem_read_trigger = {
    .size = sizeof(struct prony_trigger),
    .name = "mem-read",
    .summary = "bytes read from memory",
    .unit = "B",
    .variants = WALK_VARIANTS,
    .patterns = "chase " WALK_PATTERNS,
    .reach = PRONY_IN_MEMORY,
    .state_size = sizeof(struct memory_walk),
    .open = mem_read_open,
    .fire = walk_fire,
    .close = walk_close,
};
