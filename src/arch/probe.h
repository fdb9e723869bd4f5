/* Architecture-specific code for the probes. arch/generic is the fallback. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { CHAIN_STEPS = 64 };

/* Each runs a dependency chain of iterations * CHAIN_STEPS register operations. An addition takes
 * one cycle, and a multiplication a whole number of cycles. Neither uses an immediate operand,
 * which newer cores fold away before execution. */
void arch_simple_chain(uint64_t iterations);
void arch_multiply_chain(uint64_t iterations);

/* Runs iterations * CHAIN_STEPS additions in eight independent chains. Their rate is limited by the
 * core's ALUs, which it shares with its SMT sibling. */
void arch_parallel_chains(uint64_t iterations);

/* Whether a program may evict a line from every cache. */
bool arch_can_flush(void);
void arch_flush(const void *line);
void arch_wait_for_flushes(void);

/* A cheap constant-rate timestamp counter, and the ticks that one load takes. */
uint64_t arch_ticks(void);
uint64_t arch_time_load(const void *line);
