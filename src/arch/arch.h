/* What each processor family supplies to the probes. arch/generic serves any other. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { CHAIN_STEPS = 64 };

/* Each runs turns * CHAIN_STEPS register operations, of which every one waits for the one before.
 * A step of the first takes one cycle; a step of the second, some whole number of them. Neither
 * uses an immediate operand, which newer cores fold away before execution. */
void arch_simple_chain(uint64_t turns);
void arch_multiply_chain(uint64_t turns);

/* Whether a program may evict a line from every cache. */
bool arch_can_flush(void);
void arch_flush(const void *line);
void arch_wait_for_flushes(void);

/* A fast counter with a steady rate, and how far it moves during one load. */
uint64_t arch_ticks(void);
uint64_t arch_time_load(const void *line);
