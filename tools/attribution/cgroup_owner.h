/* Names the systemd unit, container, Kubernetes pod or Slurm job that a cgroup's path stands for.
 */
#pragma once

#include "base/sysroot.h"

#include <limits.h>

enum owner_kind { OWNER_NONE, OWNER_UNIT, OWNER_POD, OWNER_CONTAINER, OWNER_JOB };

enum { CONTAINER_ID_LENGTH = 64, POD_UID_LENGTH = 36 };

/* The texts are empty where they do not apply. `name` and `unit` may hold any bytes. */
struct cgroup_owner {
    enum owner_kind kind; /* of the innermost */
    char name[PATH_SIZE]; /* for people; two cgroups may have the same */
    char unit[NAME_MAX + 1];
    char container_id[CONTAINER_ID_LENGTH + 1];
    char pod_uid[POD_UID_LENGTH + 1];
    char slurm_job[24];
};

/* `path` is within the hierarchy, such as /system.slice/redis.service. */
void cgroup_owner_of(const char *path, struct cgroup_owner *owner);

const char *owner_kind_name(enum owner_kind kind);
