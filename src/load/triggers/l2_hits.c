#include "load/memory_walk.h"

const struct prony_trigger l2_hits_trigger = {
    .size = sizeof(struct prony_trigger),
    .name = "l2-hits",
    .summary = "loads that miss L1 and hit L2",
    .variants = WALK_VARIANTS,
    .patterns = "chase " WALK_PATTERNS,
    .reach = PRONY_IN_L2,
    .state_size = sizeof(struct memory_walk),
    .open = walk_open_chase,
    .fire = walk_fire,
    .close = walk_close,
};
