/* The files of /proc/PID, always of the machine that we run on. Nothing here allocates. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct pid_counts {
    uint64_t user_ticks, system_ticks, page_faults;
};

struct pid_stat {
    pid_t parent;
    uint64_t start_ticks;            /* tells a process from a later one with the same id */
    struct pid_counts own, children; /* the children that it has waited for */
    uint64_t resident_bytes;
    bool ignores_sigchld; /* so the kernel discards its children's usage */
};

/* Both return false once the process has been reaped. */
bool pid_stat_read(pid_t pid, struct pid_stat *stat);
bool pid_cpu_time(pid_t pid, uint64_t *ns);

/* Opens /proc/PID/task, for the calls below. They find nothing with the -1 of a failure. */
int pid_threads_open(pid_t pid);

typedef void pid_visitor(void *context, pid_t id);
void pid_for_each_thread(int threads_fd, pid_visitor *visit, void *context);
void thread_for_each_child(int threads_fd, pid_t thread, pid_visitor *visit, void *context);

/* A thread's CPU time, and how often it has been given a CPU. Both stay as they are on failure. */
void thread_schedstat_read(int threads_fd, pid_t thread, uint64_t *run_ns, uint64_t *timeslices);
