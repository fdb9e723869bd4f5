#include "load/xorshift.h"
#include "prony/load.h"

/* A branch on a random bit is mispredicted half of the time, whatever the predictor. */
enum { BRANCHES_PER_MISS = 2, INSTRUCTIONS_PER_BRANCH = 14 };

static int branch_misses_open(void *state, struct prony_trigger_setup *setup)
{
    *(uint64_t *)state = XORSHIFT_SEED;
    setup->effects[PRONY_INSTRUCTIONS] = BRANCHES_PER_MISS * INSTRUCTIONS_PER_BRANCH;
    return 0;
}

static int64_t branch_misses_fire(void *state, uint64_t count)
{
    uint64_t seed = *(uint64_t *)state;
    for (uint64_t branches = count * BRANCHES_PER_MISS; branches > 0; branches--)
        if (xorshift64(&seed) >> 63)
            __asm__ volatile("nop"); /* prevents a conditional move */
    *(uint64_t *)state = seed;
    return (int64_t)count;
}

const struct prony_trigger branch_misses_trigger = {
    .size = sizeof(struct prony_trigger),
    .name = "branch-misses",
    .summary = "mispredicted branches",
    .state_size = sizeof(uint64_t),
    .open = branch_misses_open,
    .fire = branch_misses_fire,
};
