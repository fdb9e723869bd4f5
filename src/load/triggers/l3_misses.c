#include "load/memory_walk.h"

static int l3_misses_open(void *walk, struct prony_trigger_setup *setup)
{
    setup->effects[PRONY_MEM_READ] = LINE_BYTES;
    return walk_open_chase(walk, setup);
}

const struct prony_trigger l3_misses_trigger = {
    .size = sizeof(struct prony_trigger),
    .name = "l3-misses",
    .summary = "loads that miss every cache",
    .variants = WALK_VARIANTS,
    .patterns = "chase " WALK_PATTERNS,
    .reach = PRONY_IN_MEMORY,
    .state_size = sizeof(struct memory_walk),
    .open = l3_misses_open,
    .fire = walk_fire,
    .close = walk_close,
};
