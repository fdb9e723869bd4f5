#include "arch/kernels.h"
#include "prony/load.h"

static int64_t instructions_fire(void *state, uint64_t count)
{
    (void)state;
    uint64_t turns = (count - 1) / INSTRUCTIONS_PER_TURN + 1;
    arch_instructions(turns);
    return (int64_t)(turns * INSTRUCTIONS_PER_TURN);
}

const struct prony_trigger instructions_trigger = {
    .size = sizeof(struct prony_trigger),
    .name = "instructions",
    .summary = "integer instructions that touch no memory",
    .fire = instructions_fire,
};
