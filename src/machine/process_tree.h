/* A process and its descendants, on the machine that we run on, and the resources that they use.
 *
 * The kernel adds a process's CPU time to its parent's only if the parent waits for it. So the tree
 * is followed in two ways: by polling /proc, and by perf's task clock, which children inherit and
 * which therefore also counts those that live and die between two polls. Any thread may call. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum { MAX_TREE_THREADS = 16384 };

struct thread_id {
    pid_t process, thread;
};

/* Totals, from an arbitrary start. */
struct tree_usage {
    uint64_t cpu_ns;
    uint64_t user_ticks, system_ticks; /* may leave out processes that were never seen */
    uint64_t page_faults;
    uint64_t context_switches; /* of threads that a scan saw */
    uint64_t resident_bytes;   /* now, and not a total */
};

struct process_tree;

/* A root that is a supervisor has yet to start its command, and its own usage is left out. Opening
 * reads nothing. */
int process_tree_open(pid_t root, bool root_is_supervisor, struct process_tree **tree);
void process_tree_close(struct process_tree *tree);

/* Finds the threads, and starts the task clock on each. That can block for 20 ms, while the kernel
 * enables its scheduler hooks. Fails with -ESRCH or -E2BIG; a refusal by perf is no failure. */
int process_tree_attach(struct process_tree *tree);

/* 0 once the task clock runs; else this, or the negative errno with which perf refused it. */
#define CLOCK_NOT_STARTED 1
int process_tree_clock_status(struct process_tree *tree);

/* The CPU time of the tree up to its attachment, and the task clock's count since; 0 without it. */
uint64_t process_tree_clock_ns(struct process_tree *tree);

/* Reads the known processes. `scan` also reads each thread of those that have run, to find new
 * children and to count context switches. Allocates nothing. Fails with -E2BIG. */
int process_tree_read(struct process_tree *tree, bool scan, struct tree_usage *usage);

/* The same scan, only to bring up to date what the rest of these functions tell. */
int process_tree_scan(struct process_tree *tree);

/* Whether a process has been seen to have children while it ignored SIGCHLD. */
bool process_tree_discards_children(struct process_tree *tree);

/* Gives the thread at `index`, parents first; or false past the last. */
bool process_tree_thread(struct process_tree *tree, size_t index, struct thread_id *id);

/* How many threads have used at least this share of a CPU since the last call. */
size_t process_tree_count_busy_threads(struct process_tree *tree, double share);
