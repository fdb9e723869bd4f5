#include "arch/kernels.h"
#include "prony/load.h"

static int64_t instructions_fire(void *state, uint64_t count)
{
    (void)state;
    uint64_t iterations = (count - 1) / INSTRUCTIONS_PER_ITERATION + 1;
    arch_instructions(iterations);
    return (int64_t)(iterations * INSTRUCTIONS_PER_ITERATION);
}

const struct prony_trigger instructions_trigger = {
    .size = sizeof(struct prony_trigger),
    .name = "instructions",
    .summary = "integer instructions that touch no memory",
    .fire = instructions_fire,
};
