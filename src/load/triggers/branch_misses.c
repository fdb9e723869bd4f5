#include "load/scramble.h"
#include "prony/load.h"

/* No predictor guesses a fair coin better or worse than half of the time. */
enum { TOSSES_PER_MISS = 2, INSTRUCTIONS_PER_TOSS = 14 };

static int branch_misses_open(void *state, struct prony_trigger_setup *setup)
{
    *(uint64_t *)state = SCRAMBLE_SEED;
    setup->effects[PRONY_INSTRUCTIONS] = TOSSES_PER_MISS * INSTRUCTIONS_PER_TOSS;
    return 0;
}

static int64_t branch_misses_fire(void *state, uint64_t count)
{
    uint64_t seed = *(uint64_t *)state;
    for (uint64_t tosses = count * TOSSES_PER_MISS; tosses > 0; tosses--)
        if (scramble(&seed) >> 63)
            __asm__ volatile("nop"); /* which no conditional move can stand in for */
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
