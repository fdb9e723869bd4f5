/* The processes that /proc shows us, with what each has used. */
#pragma once

#include "attribution/cgroup_table.h"
#include "machine/proc_pid.h"

struct process_entry {
    pid_t pid;
    char name[PID_NAME_SIZE]; /* any bytes */
    char *cgroup;             /* the path of the entry in which it is counted, or NULL */
    struct resource_usage usage;
    double recent_cpu_s; /* between the last two scans */

    uint64_t start_ticks, cpu_ns, run_queue_ns; /* at the last scan */
};

struct process_list {
    struct process_entry *entries;
    size_t count;
};

/* Start it zeroed. */
struct process_usage {
    struct process_list live;  /* by pid */
    struct process_list ended; /* only those that used some CPU time, up to a limit */
    uint64_t scan_ticks;       /* the time of the last scan, as /proc gives a start time */
};

/* Adds what was used since the last scan. The first scan only starts the counts. */
void process_usage_scan(struct process_usage *table, const struct cgroup_table *cgroups);

/* Forgets the totals and the processes that have ended. */
void process_usage_restart(struct process_usage *table);
void process_usage_free(struct process_usage *table);
