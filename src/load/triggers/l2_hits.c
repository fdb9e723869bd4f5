#include "load/memory_walk.h"

static int l2_hits_open(void *walk, struct prony_trigger_setup *setup)
{
    static const struct walk_defaults defaults = {
        .variant = "asm", .pattern = "chase", .events_per_line = 1};
    return walk_open(walk, setup, &defaults);
}

const struct prony_trigger l2_hits_trigger = {
    .size = sizeof(struct prony_trigger),
    .name = "l2-hits",
    .summary = "loads that miss L1 and hit L2",
    .variants = WALK_VARIANTS,
    .patterns = "chase " WALK_PATTERNS,
    .reach = PRONY_IN_L2,
    .state_size = sizeof(struct memory_walk),
    .open = l2_hits_open,
    .fire = walk_fire,
    .close = walk_close,
};
