#include "arch/probe.h"

#define CHAIN(instruction, iterations)                                                             \
    uint64_t value = 1, operand = 3;                                                               \
    __asm__ volatile(".p2align 6\n"                                                                \
                     "1: .rept %c3\n" instruction " %0, %0, %2\n"                                  \
                     ".endr\n"                                                                     \
                     "subs %1, %1, #1\n"                                                           \
                     "b.ne 1b\n"                                                                   \
                     "isb"                                                                         \
                     : "+&r"(value), "+&r"(iterations)                                             \
                     : "r"(operand), "i"(CHAIN_STEPS)                                              \
                     : "cc")

void arch_simple_chain(uint64_t iterations)
{
    CHAIN("add", iterations);
}

void arch_multiply_chain(uint64_t iterations)
{
    CHAIN("mul", iterations);
}

void arch_parallel_chains(uint64_t iterations)
{
    __asm__ volatile(".p2align 6\n"
                     "1: .rept %c2\n"
                     ".irp sum, x8, x9, x10, x11, x12, x13, x14, x15\n"
                     "add \\sum, \\sum, %1\n"
                     ".endr\n"
                     ".endr\n"
                     "subs %0, %0, #1\n"
                     "b.ne 1b\n"
                     "isb"
                     : "+&r"(iterations)
                     : "r"(UINT64_C(3)), "i"(CHAIN_STEPS / 8)
                     : "cc", "x8", "x9", "x10", "x11", "x12", "x13", "x14", "x15");
}

bool arch_can_flush(void)
{
    return true;
}

void arch_flush(const void *line)
{
    __asm__ volatile("dc civac, %0" : : "r"(line) : "memory");
}

void arch_wait_for_flushes(void)
{
    __asm__ volatile("dsb sy" : : : "memory");
}

uint64_t arch_ticks(void)
{
    /* dsb lets earlier loads finish; each isb keeps the reading in its place. */
    uint64_t ticks;
    __asm__ volatile("dsb ld\nisb\nmrs %0, cntvct_el0\nisb" : "=r"(ticks) : : "memory");
    return ticks;
}

uint64_t arch_time_load(const void *line)
{
    uint64_t start = arch_ticks();
    (void)*(const volatile char *)line;
    return arch_ticks() - start;
}
