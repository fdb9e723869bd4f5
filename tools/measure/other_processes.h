/* The CPU time of the processes beside a subject, by name, as far as /proc shows them to us. */
#pragma once

#include "machine/process_tree.h"

/* Start it zeroed. */
struct other_processes {
    struct other_process *processes; /* in the order of their ids */
    size_t process_count;
    struct busy_program *programs;
    size_t program_count;
    int64_t first_ns, last_ns; /* of the updates */
};

/* Reads every process's CPU time. Leaves out Prony, and the tree, which should just have been
 * scanned. */
void other_processes_update(struct other_processes *others, struct process_tree *tree);

/* The busiest, as in "cc1 (4 processes, 1.6), node (pid 812, 0.3)", in CPUs; a sanitised text to
 * free. NULL if none stood out. */
char *other_processes_describe(struct other_processes *others);

void other_processes_free(struct other_processes *others);
