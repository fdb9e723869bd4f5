#include "load/kernel_variants.h"
#include "prony/load.h"

static int flops_open(void *state, struct prony_trigger_setup *setup)
{
    int status = variant_choose(setup->variant, "simd", state);
    const struct kernels *kernels = *(const struct kernels **)state;
    setup->variant = kernels->name;
    setup->effects[PRONY_INSTRUCTIONS] =
        (double)kernels->instructions_per_flop_iteration / kernels->flops_per_iteration;
    return status;
}

static int64_t flops_fire(void *state, uint64_t count)
{
    const struct kernels *kernels = *(const struct kernels **)state;
    uint64_t iterations = (count - 1) / kernels->flops_per_iteration + 1;
    kernels->flops(iterations);
    return (int64_t)(iterations * kernels->flops_per_iteration);
}

const struct prony_trigger flops_trigger = {
    .size = sizeof(struct prony_trigger),
    .name = "flops",
    .summary = "multiplications and additions of doubles",
    .variants = "c asm simd",
    .state_size = sizeof(const struct kernels *),
    .open = flops_open,
    .fire = flops_fire,
};
