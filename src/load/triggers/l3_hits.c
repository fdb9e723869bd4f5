#include "load/memory_walk.h"

const struct prony_trigger l3_hits_trigger = {
    .size = sizeof(struct prony_trigger),
    .name = "l3-hits",
    .summary = "loads that miss L2 and hit L3",
    .variants = WALK_VARIANTS,
    .patterns = "chase " WALK_PATTERNS,
    .reach = PRONY_IN_L3,
    .state_size = sizeof(struct memory_walk),
    .open = walk_open_chase,
    .fire = walk_fire,
    .close = walk_close,
};
