#pragma once

#include <stdbool.h>

/* The kernel's own limit. */
enum { MAX_CPUS = 8192 };

/* Whether a list in the kernel's form, such as 0,2-3, names this CPU. */
bool cpu_list_has(const char *list, unsigned cpu);

/* Moves the calling thread to one CPU. Gives zero or a negative errno. */
int pin_thread(unsigned cpu);
