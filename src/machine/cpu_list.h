#pragma once

#include <stdbool.h>

/* The kernel's own limit. */
enum { MAX_CPUS = 8192 };

/* Whether a list in the kernel's form, such as 0,2-3, names this CPU. */
bool cpu_list_has(const char *list, unsigned cpu);

/* Moves the calling thread to one CPU. Gives zero or a negative errno. */
int pin_thread(unsigned cpu);

/* Lets the calling thread preempt a busy one as soon as it wakes. Linux 6.12 and later otherwise
 * make it wait for the end of the other's time slice. It gets no more CPU time than before. */
void request_short_time_slice(void);
