/* Reads one of the thread's PMU counters from user space, with no system call (rdpmc on x86). */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The bits of perf's config1 that request user-space access to a core PMU event. */
uint64_t arch_user_counter_request(void);

/* `number` is the kernel's index minus one. False if the architecture has no such read. */
bool arch_read_user_counter(uint32_t number, uint64_t *value);
