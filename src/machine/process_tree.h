/* A running process and its descendants, always of the machine that we run on. */
#pragma once

#include <stddef.h>
#include <sys/types.h>

struct thread_id {
    pid_t process, thread;
};

/* Lists every thread of the tree, parents first, and allocates nothing. Gives their number, which
 * is 0 once `root` has gone; or -E2BIG. */
ssize_t process_tree_threads(pid_t root, struct thread_id *threads, size_t capacity);

enum { MAX_TREE_THREADS = 16384 };
