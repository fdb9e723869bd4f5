#include "arch/kernels.h"
#include "load/triggers/busy_loop.h"
#include "prony/load.h"

enum { ITERATIONS = 128, TYPICAL_INSTRUCTIONS_PER_NS = 10 };

static int user_time_open(void *state, struct prony_trigger_setup *setup)
{
    (void)state;
    setup->effects[PRONY_INSTRUCTIONS] = TYPICAL_INSTRUCTIONS_PER_NS;
    return 0;
}

static void compute(void *state)
{
    (void)state;
    arch_instructions(ITERATIONS);
}

static int64_t user_time_fire(void *state, uint64_t ns)
{
    return busy_loop(compute, state, ns);
}

const struct prony_trigger user_time_trigger = {
    .size = sizeof(struct prony_trigger),
    .name = "user-time",
    .summary = "CPU time in user space",
    .unit = "ns",
    .open = user_time_open,
    .fire = user_time_fire,
};
