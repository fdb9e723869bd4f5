/* The files of /proc/PID, always of the machine that we run on. Nothing here allocates. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct pid_counts {
    uint64_t user_ticks, system_ticks, page_faults;
};

enum task_state {
    TASK_ASLEEP,   /* or stopped */
    TASK_RUNNABLE, /* on a CPU, or waiting for one */
    TASK_IN_IO,    /* in uninterruptible sleep, which is nearly always a wait for storage */
    TASK_ENDED,
    TASK_STATES
};

struct pid_stat {
    enum task_state state; /* of its first thread */
    uint64_t thread_count;
    pid_t parent;
    uint64_t start_ticks;            /* tells a process from a later one with the same id */
    struct pid_counts own, children; /* the children that it has waited for */
    uint64_t resident_bytes;
    bool ignores_sigchld; /* so the kernel discards its children's usage */
    bool is_forked;       /* and has not called exec since */
};

/* Both return false once the process has been reaped. */
bool pid_stat_read(pid_t pid, struct pid_stat *stat);
bool pid_cpu_time(pid_t pid, uint64_t *ns);

/* Of its resident memory: what maps files or shared memory; and what another process maps too,
 * which takes a walk of its page tables. Both leave `bytes` as it is on failure. */
void pid_mapped_bytes(pid_t pid, uint64_t *bytes);
void pid_shared_bytes(pid_t pid, uint64_t *bytes);

/* To and from storage, by a process and the children that it has waited for. */
struct io_bytes {
    uint64_t read, written;
};

/* Fails for another user's process. */
bool pid_io_read(pid_t pid, struct io_bytes *bytes);

/* The name that the process gives itself, which may hold any bytes. */
enum { PID_NAME_SIZE = 64 };
bool pid_name_read(pid_t pid, char name[PID_NAME_SIZE]);

/* Opens /proc/PID/task, for the calls below. They find nothing with the -1 of a failure. */
int pid_threads_open(pid_t pid);

typedef void pid_visitor(void *context, pid_t id);
void pid_for_each_process(pid_visitor *visit, void *context);
void pid_for_each_thread(int threads_fd, pid_visitor *visit, void *context);
void thread_for_each_child(int threads_fd, pid_t thread, pid_visitor *visit, void *context);

/* The processes of the cgroup in `directory`, and of those under it. */
void cgroup_for_each_process(const char *directory, pid_visitor *visit, void *context);

enum task_state thread_state_read(int threads_fd, pid_t thread);

struct schedstat {
    uint64_t run_ns;
    uint64_t run_queue_ns; /* runnable but not running; a wait is added when it ends */
    uint64_t timeslices;   /* how often it has been given a CPU */
};

/* The second reads a process's first thread, even a zombie's. Both leave
 * `stat` as it is on failure. */
void thread_schedstat_read(int threads_fd, pid_t thread, struct schedstat *stat);
void pid_schedstat_read(pid_t pid, struct schedstat *stat);
