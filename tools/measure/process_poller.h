/* Polls /proc during a run, within a budget of CPU time: the subject's threads, for their states
 * and memory, and less often the other processes. It works on the thread that waits for the
 * subject, so a command that ends before the first poll pays nothing. */
#pragma once

#include "measure/other_processes.h"

struct process_poller {
    struct process_tree *tree;
    int64_t start_ns;
    int64_t due_ns;   /* when to poll next */
    int64_t limit_ns; /* the earliest that the budget allows */
    double last_cost_ns;
    unsigned lone_polls; /* in a row, that found one thread, and found it runnable */
    int64_t others_due_ns;
    struct other_processes others;
};

/* Call it as the subject starts. With no tree, it is never due. */
struct process_poller process_poller_start(struct process_tree *tree);
void process_poller_poll(struct process_poller *poller);

/* After the run: as other_processes_describe(). */
char *process_poller_describe_others(struct process_poller *poller);

void process_poller_free(struct process_poller *poller);
