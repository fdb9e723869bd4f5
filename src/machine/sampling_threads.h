/* The CPU clocks of the threads that sample in this process, so that a measurement can leave their
 * time out. Any thread may call. */
#pragma once

#include <stddef.h>
#include <time.h>

enum { MAX_SAMPLING_THREADS = 64 };

/* A sampling thread calls these as it starts and ends. Beyond the limit, it is not listed. */
size_t sampling_thread_add(void);
void sampling_thread_remove(size_t slot);

/* 0 for an empty slot. */
clockid_t sampling_thread_clock(size_t slot);

/* In the child of a fork. */
void sampling_threads_forget(void);
