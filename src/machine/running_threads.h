/* Which threads of a process and its descendants are running now, and on which CPUs. Nothing here
 * allocates. */
#pragma once

#include "machine/process_tree.h"

/* Each thread costs a scan some 30 us, so it gives up on a larger tree. */
enum { MAX_SCANNED_THREADS = 64 };

struct running_threads {
    struct running_thread {
        struct thread_id id;
        unsigned cpu;
    } items[MAX_SCANNED_THREADS];
    size_t count;
};

/* Leaves out the calling thread, and a root that is a supervisor. Returns false if the tree has too
 * many threads. A thread that is waiting for its CPU counts as running. */
bool running_threads_scan(pid_t root, bool root_is_supervisor, struct running_threads *running);

/* Opens a thread's /proc file, from which the second call gives its CPU, or -1 unless it is
 * running.
 */
int thread_stat_open(struct thread_id id);
int thread_running_cpu(int stat_fd);
