/* Every cgroup of the machine, with what it has used. A cgroup's figures leave out those of its
 * listed children, so whatever is not listed, or ends between two scans, counts in its parent. */
#pragma once

#include "attribution/cgroup_files.h"
#include "attribution/usage.h"

#include <stddef.h>

struct cgroup_entry {
    struct resource_usage usage;
    double recent_cpu_s; /* between the last two scans */
    int64_t ended_ns;    /* when it was found to be gone; 0 while it exists */

    /* Its counters at the last scan that found it. */
    uint64_t scan_number, inode;
    enum cgroup_hierarchy hierarchy;
    struct cgroup_counters counters;

    /* For that scan. */
    struct cgroup_entry *parent;
    bool has_children[V1_CPUACCT + 1];
    double recent_wait_s;

    bool is_whole;             /* a container or a job, whose children are never listed */
    double excess_cpu_s;       /* by which its children's counters were ahead of its own */
    struct cgroup_entry *host; /* if only version 1 has it: where version 2 has its processes */
    char path[];
};

enum { MAX_CGROUPS = 100000 };

struct cgroup_limits {
    size_t count;     /* of the cgroups that exist, and again of those that have ended */
    int64_t ended_ns; /* how long one stays after it has ended */
};

struct cgroup_table {
    struct cgroup_entry **entries; /* by path */
    size_t count, live_count;
    size_t unlisted_count;   /* found by the last scan, but beyond a limit */
    double dropped_energy_j; /* of the ended cgroups that are no longer listed */

    struct cgroup_limits limits;
    struct cgroup_mounts mounts;
    uint64_t scan_number;
    size_t sorted_count;
};

/* After a failure the table stays empty, and may still be scanned and closed. */
int cgroup_table_open(struct cgroup_table *table, struct cgroup_limits limits);
void cgroup_table_close(struct cgroup_table *table);

/* Adds what was used since the last scan, which was `capacity_s` of all CPUs' time ago. The first
 * scan only starts the counts. */
void cgroup_table_scan(struct cgroup_table *table, int64_t now_ns, double capacity_s);

/* Forgets the totals and the cgroups that have ended. */
void cgroup_table_restart(struct cgroup_table *table);

/* The entry in which a process is counted, or NULL. It is valid until the next scan. */
const struct cgroup_entry *cgroup_table_find_process(const struct cgroup_table *table, pid_t pid);
