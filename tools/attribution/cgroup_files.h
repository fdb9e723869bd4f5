/* Reads cgroups' counters from whichever hierarchies are mounted: version 1, version 2 or both.
 * A path is within the hierarchy, and starts with a slash. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* The first two count CPU time, and so decide which cgroups there are. */
enum cgroup_hierarchy { UNIFIED, V1_CPUACCT, V1_CPU, V1_MEMORY, HIERARCHIES };

struct cgroup_mounts {
    int fds[HIERARCHIES]; /* negative where one is not mounted */
};

/* Fails if no hierarchy counts CPU time. Close it even then. */
int cgroup_mounts_open(struct cgroup_mounts *mounts);
void cgroup_mounts_close(struct cgroup_mounts *mounts);

/* The kernel's totals since the cgroup was created; NAN where it keeps none. All but those of the
 * quota include the cgroup's descendants. */
struct cgroup_counters {
    double cpu_s, wait_s, throttled_s, quota_periods, throttled_periods, memory_bytes;
};

/* The CPU time is that of `hierarchy`. The rest is from any that has the same path.
 * `last` may be NULL; if the cgroup has not run since then, it is returned to save the other reads.
 */
struct cgroup_counters cgroup_read_counters(const struct cgroup_mounts *mounts,
                                            enum cgroup_hierarchy hierarchy, const char *path,
                                            const struct cgroup_counters *last);

struct cgroup_directory {
    uint64_t inode; /* tells a cgroup from an earlier one with the same path */
    bool has_children;
};

bool cgroup_read_directory(const struct cgroup_mounts *mounts, enum cgroup_hierarchy hierarchy,
                           const char *path, struct cgroup_directory *directory);

typedef void cgroup_visitor(void *context, const char *name);
void cgroup_for_each_child(const struct cgroup_mounts *mounts, enum cgroup_hierarchy hierarchy,
                           const char *path, cgroup_visitor *visit, void *context);

/* One of the cgroup's processes, or 0. */
pid_t cgroup_any_process(const struct cgroup_mounts *mounts, enum cgroup_hierarchy hierarchy,
                         const char *path, bool with_descendants);
