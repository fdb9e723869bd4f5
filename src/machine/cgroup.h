/* Control groups, in the places where systemd and container runtimes mount them. */
#pragma once

#include "base/sysroot.h"

#define CGROUP_ROOT "/sys/fs/cgroup"

/* A group's directory for one controller, in whichever version of the hierarchy has it. */
struct cgroup {
    char directory[PATH_SIZE];
    size_t root_length; /* of the mount point, with which the directory starts */
    bool is_v1;
};

/* These open a hierarchy's root directory, and give the descriptor or a negative errno. */
int cgroup_open_v1(const char *controller);
int cgroup_open_v2(void);

/* The path within the hierarchy; "/" for its root. */
const char *cgroup_path(const struct cgroup *group);

/* Returns false at the root. */
bool cgroup_move_to_parent(struct cgroup *group);

/* The group of a process (0 for our own). Inside a container, the nearest one that is visible.
 * A NULL controller asks for version 2. */
int cgroup_of_process(pid_t pid, const char *controller, struct cgroup *group);

/* A group by its directory, or by its path within the hierarchy. */
int cgroup_by_path(const char *path, const char *controller, struct cgroup *group);

/* Moves to the group or ancestor with the tightest CPU quota, and gives that in CPUs; or 0. */
double cgroup_find_quota(struct cgroup *group);

/* The bytes that this process may have: the machine's, or the tightest limit of its cgroups. */
double usable_memory(void);
