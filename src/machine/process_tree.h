/* A process and its descendants, on the machine that we run on, and the resources that they use.
 *
 * The kernel adds a process's CPU time to its parent's only if the parent waits for it. So the tree
 * is followed in two ways: by polling /proc, and by perf's task clock, which children inherit and
 * which therefore also counts those that live and die between two polls. Any thread may call. */
#pragma once

#include "machine/proc_pid.h"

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
    struct io_bytes io;        /* not of a supervisor's tree */
    bool io_is_hidden;         /* for some process, so that `io` is too low */
};

/* What the scans have seen since the tree was opened or process_tree_reset_activity(). */
struct tree_activity {
    /* Summed over threads. The kernel forgets both when a thread ends, so they lack whatever a
     * thread did after the last scan that saw it. */
    uint64_t run_ns, run_queue_ns;

    uint64_t peak_bytes;         /* of all the processes at once, shared pages counted once */
    uint64_t peak_process_bytes; /* the resident set of the largest */
    bool saw_set_id;             /* a process ran a set-user-ID or set-group-ID program */
    bool saw_ignored_sigchld;

    /* The time that samples found the tree in each state, which is that of its busiest thread. */
    size_t samples;
    uint64_t runnable_ns, io_ns, asleep_ns;
    double runnable_thread_ns,
        squared_thread_ns; /* time by runnable threads, and by their square */
};

struct process_tree;

/* A root that is a supervisor has yet to start its command, and its own usage is left out. Opening
 * reads nothing. */
int process_tree_open(pid_t root, bool root_is_supervisor, struct process_tree **tree);

/* The processes of a cgroup, with all their descendants. It has no task clock. */
int process_tree_open_cgroup(const char *directory, struct process_tree **tree);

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

struct tree_sample {
    size_t threads, runnable_threads;
    int64_t walk_ns; /* the CPU time spent on page tables, which has a budget of its own */
};

/* Scans, and takes the threads' states as a sample for the time since the last such call. */
struct tree_sample process_tree_sample_states(struct process_tree *tree);

/* Adds the last of a supervisor's command, which the supervisor read before it reaped it. */
void process_tree_end_command(struct process_tree *tree, const struct schedstat *last);

void process_tree_reset_activity(struct process_tree *tree);
struct tree_activity process_tree_activity(struct process_tree *tree);

/* As of the last scan. */
bool process_tree_contains(struct process_tree *tree, pid_t pid);

/* Whether a process has been seen to have children while it ignored SIGCHLD. */
bool process_tree_discards_children(struct process_tree *tree);

/* Gives the thread at `index`, parents first; or false past the last. */
bool process_tree_thread(struct process_tree *tree, size_t index, struct thread_id *id);

/* How many threads have used at least this share of a CPU since the last call. */
size_t process_tree_count_busy_threads(struct process_tree *tree, double share);
