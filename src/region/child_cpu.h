/* The CPU time of this process's descendants, cheaply enough to read at a region's edge. (A
 * process_tree also reads memory, I/O and the state of each thread, and takes milliseconds to
 * attach.) The caller holds the accounting lock. */
#pragma once

#include <stdint.h>

/* New descendants are found by a search of /proc, which is limited to 1% of a CPU. */
enum child_search {
    SEARCH_IF_IDLE, /* only with time that no edge has wanted */
    SEARCH_IF_AFFORDABLE,
    SEARCH_ALWAYS,
};

/* Returns the CPU time that they have used since the last call. */
int64_t child_cpu_take(enum child_search search, int64_t now_ns);

/* Why some of their CPU time may be missing; or NULL. */
const char *child_cpu_problem(void);

/* In the child of a fork. */
void child_cpu_reset(void);
