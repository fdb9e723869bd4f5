#include "load/kernel_variants.h"
#include "prony/load.h"

struct flops {
    const struct kernels *kernels;
};

static int flops_open(void *state, struct prony_trigger_setup *setup)
{
    struct flops *self = state;
    int status = variant_choose(setup->variant, "simd", &self->kernels);
    setup->variant = self->kernels->name;
    setup->effects[PRONY_INSTRUCTIONS] =
        (double)self->kernels->instructions_per_flop_iteration / self->kernels->flops_per_iteration;
    return status;
}

static int64_t flops_fire(void *state, uint64_t count)
{
    const struct kernels *kernels = ((struct flops *)state)->kernels;
    uint64_t iterations = (count - 1) / kernels->flops_per_iteration + 1;
    kernels->flops(iterations);
    return (int64_t)(iterations * kernels->flops_per_iteration);
}

const struct prony_trigger flops_trigger = {
    .size = sizeof(struct prony_trigger),
    .name = "flops",
    .summary = "multiplications and additions of doubles",
    .variants = "c asm simd",
    .state_size = sizeof(struct flops),
    .open = flops_open,
    .fire = flops_fire,
};
