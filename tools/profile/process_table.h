/* The profiled processes and threads: their names, and the code that they have mapped. */
#pragma once

#include "machine/proc_pid.h"
#include "profile/jit_code.h"
#include "profile/perf_record.h"
#include "symbols/dw_object.h"

struct mapping {
    uint64_t start, end, offset;
    uint32_t object; /* NONE for anonymous memory */
};

struct profiled_process {
    pid_t pid, parent;
    int64_t start_ns;         /* by the monotonic clock; 0 if it is older than the profile */
    uint32_t name;            /* an index into the call tree's locations */
    struct mapping *mappings; /* disjoint, and in order */
    size_t mapping_count, thread_count;
    uint32_t jit_map, inherited_jit_map; /* its own and its parent's; or NONE */
    pid_t openmp_primary;                /* the last thread that was seen to begin a region, or 0 */
};

struct profiled_thread {
    pid_t tid, creator; /* the second is 0 if it is not known */
    struct profiled_process *process;
    char name[PID_NAME_SIZE];
    int64_t exit_ns; /* 0 while it lives */

    /* For the table's user. Each starts as NONE, and again after an exec. */
    uint32_t tally, team;
};

/* Set the first two fields of `objects`, and `jit`. Zero the rest. */
struct process_table {
    struct object_cache objects;
    struct jit_code *jit;
    void *by_tid; /* a tsearch() tree, which has the main thread of every process */
    pid_t *exited;
    size_t exited_count;
    size_t process_count; /* of all that it has had */
};

/* A thread or process that is not known is read from /proc. */
struct profiled_thread *process_table_get(struct process_table *table, pid_t pid, pid_t tid);

/* Returns NULL if the thread is not known. */
struct profiled_thread *process_table_find(const struct process_table *table, pid_t tid);

/* Applies an mmap, exec, rename, fork or exit record. */
void process_table_update(struct process_table *table, const struct perf_record *record);

/* Forgets the threads that exited before this time. A thread is still sampled just after its exit
 * record, as the kernel dismantles it. */
void process_table_expire(struct process_table *table, int64_t time_ns);

/* Returns NULL if no code is mapped at the address. */
const struct mapping *process_mapping(const struct profiled_process *process, uint64_t address);

/* The process if it still lives, or else its nearest living ancestor, which probably has the same
 * root directory and user; or else our own. */
pid_t process_or_ancestor(const struct process_table *table,
                          const struct profiled_process *process);

/* The process's perf map, which is added on first use. */
uint32_t process_jit_map(struct process_table *table, struct profiled_process *process);

void process_table_free(struct process_table *table);
