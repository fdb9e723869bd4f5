#include "arch/kernels.h"

#include <assert.h>

const struct kernels arch_kernels[] = {{0}};

/* The empty assembly hides the sum from the compiler, which must then keep every step. */
#define STEP(sum)                                                                                  \
    (sum) += operand;                                                                              \
    __asm__ volatile("" : "+r"(sum));

#define THREE      STEP(a) STEP(b) STEP(c)
#define FOUR(step) step step step step

static_assert(INSTRUCTIONS_PER_ITERATION == 3 * 4 * 5 + 2 + 2, "the loop itself usually takes two");

void arch_instructions(uint64_t iterations)
{
    unsigned long a = 1, b = 2, c = 3, operand = (unsigned long)iterations;
    while (iterations-- > 0) {
        FOUR(THREE THREE THREE THREE THREE) STEP(a) STEP(b)
    }
}
