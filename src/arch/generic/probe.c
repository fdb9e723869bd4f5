#include "arch/probe.h"

#include "base/clock.h"

#include <assert.h>

/* The empty assembly hides both values from the compiler, which must then keep every step. */
#define STEP(operation)                                                                            \
    value = value operation operand;                                                               \
    __asm__ volatile("" : "+r"(value), "+r"(operand));

#define FOUR(step) step step step step

#define CHAIN(operation, iterations)                                                               \
    unsigned long value = 1, operand = 3;                                                          \
    while ((iterations)-- > 0) {                                                                   \
        FOUR(FOUR(FOUR(STEP(operation))))                                                          \
    }

static_assert(CHAIN_STEPS == 4 * 4 * 4, "an iteration has CHAIN_STEPS steps");

void arch_simple_chain(uint64_t iterations)
{
    CHAIN(+, iterations)
}

void arch_multiply_chain(uint64_t iterations)
{
    CHAIN(*, iterations)
}

#define ADD(sum)                                                                                   \
    (sum) += operand;                                                                              \
    __asm__ volatile("" : "+r"(sum));

#define ADD_TO_EACH ADD(a) ADD(b) ADD(c) ADD(d) ADD(e) ADD(f) ADD(g) ADD(h)

void arch_parallel_chains(uint64_t iterations)
{
    unsigned long a = 0, b = 0, c = 0, d = 0, e = 0, f = 0, g = 0, h = 0, operand = 3;
    __asm__ volatile("" : "+r"(operand));
    while (iterations-- > 0) {
        FOUR(ADD_TO_EACH ADD_TO_EACH)
    }
}

bool arch_can_flush(void)
{
    return false;
}

void arch_flush(const void *line)
{
    (void)line;
}

void arch_wait_for_flushes(void)
{
}

uint64_t arch_ticks(void)
{
    return (uint64_t)monotonic_ns();
}

uint64_t arch_time_load(const void *line)
{
    uint64_t start = arch_ticks();
    (void)*(const volatile char *)line;
    return arch_ticks() - start;
}
