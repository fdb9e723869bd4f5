/* The memory that several processes hold together, with shared pages counted once.
 *
 * Only a walk of its page tables tells which of a process's pages are shared, at about 10 ms for
 * each GiB. But a process can share anonymous memory only with those that it has forked and that
 * have not called exec. So only such children are walked, and the others are taken from statm. */
#pragma once

#include "machine/proc_pid.h"

/* What is remembered of a process between sums. Start it zeroed. */
struct process_memory {
    uint64_t shared_bytes;
    uint64_t faults; /* when that was found */
    bool was_forked;
};

/* Zero the first two fields before each sum. */
struct memory_sum {
    uint64_t private_bytes;
    uint64_t mapped_bytes; /* the most that any process has of files and shared memory */
    int64_t walk_due_ns;   /* walks have a budget of CPU time */
    int64_t walk_ns;       /* how much of it they have used */
};

void memory_sum_add(struct memory_sum *sum, pid_t pid, const struct pid_stat *stat,
                    struct process_memory *memory);

/* For a child that has not called exec, and whose parent is also in the sum. `parent_bytes` is the
 * parent's resident set, and is used only while `memory->was_forked` is false. */
void memory_sum_add_forked(struct memory_sum *sum, pid_t pid, const struct pid_stat *stat,
                           uint64_t parent_bytes, struct process_memory *memory);
