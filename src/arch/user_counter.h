/* Reading one of the thread's own counters with no system call. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The bits of perf's config1 with which a core PMU's event asks for that. */
uint64_t arch_user_counter_request(void);

/* `number` is the kernel's index less one. False where this architecture has no such read. */
bool arch_read_user_counter(uint32_t number, uint64_t *value);
