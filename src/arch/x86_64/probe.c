#include "arch/probe.h"

#include <x86intrin.h>

#define CHAIN(instruction, iterations)                                                             \
    uint64_t value = 1, operand = 3;                                                               \
    __asm__ volatile(".p2align 6\n"                                                                \
                     "1: .rept %c3\n" instruction " %2, %0\n"                                      \
                     ".endr\n"                                                                     \
                     "dec %1\n"                                                                    \
                     "jnz 1b\n"                                                                    \
                     "lfence"                                                                      \
                     : "+&r"(value), "+&r"(iterations)                                             \
                     : "r"(operand), "i"(CHAIN_STEPS)                                              \
                     : "cc")

void arch_simple_chain(uint64_t iterations)
{
    CHAIN("add", iterations);
}

void arch_multiply_chain(uint64_t iterations)
{
    CHAIN("imul", iterations);
}

void arch_parallel_chains(uint64_t iterations)
{
    __asm__ volatile(".p2align 6\n"
                     "1: .rept %c2\n"
                     ".irp sum, rax, rcx, rdx, rsi, r8, r9, r10, r11\n"
                     "add %1, %%\\sum\n"
                     ".endr\n"
                     ".endr\n"
                     "dec %0\n"
                     "jnz 1b\n"
                     "lfence"
                     : "+&r"(iterations)
                     : "r"(UINT64_C(3)), "i"(CHAIN_STEPS / 8)
                     : "cc", "rax", "rcx", "rdx", "rsi", "r8", "r9", "r10", "r11");
}

bool arch_can_flush(void)
{
    return true;
}

void arch_flush(const void *line)
{
    _mm_clflush(line);
}

void arch_wait_for_flushes(void)
{
    _mm_mfence();
}

uint64_t arch_ticks(void)
{
    /* The fences keep earlier and later instructions from passing the reading. */
    _mm_lfence();
    uint64_t ticks = __rdtsc();
    _mm_lfence();
    return ticks;
}

uint64_t arch_time_load(const void *line)
{
    uint64_t start = arch_ticks();
    (void)*(const volatile char *)line;
    return arch_ticks() - start;
}
