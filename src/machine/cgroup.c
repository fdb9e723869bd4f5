#include "machine/cgroup.h"

#include "base/number.h"
#include "base/text.h"

#include <string.h>
#include <unistd.h>

static void place(struct cgroup *group, const char *mount, bool is_v1, const char *path)
{
    path += strspn(path, "/");
    text_format(group->directory, sizeof group->directory, "%s%s%s", mount, *path ? "/" : "", path);
    group->root_length = strlen(mount);
    group->is_v1 = is_v1;
}

static void place_in_v1(struct cgroup *group, const char *controller, const char *path)
{
    char mount[PATH_SIZE];
    text_format(mount, sizeof mount, CGROUP_ROOT "/%s", controller);
    place(group, mount, true, path);
}

static void place_in_v2(struct cgroup *group, const char *path)
{
    bool beside_v1 = sysroot_exists(CGROUP_ROOT "/unified/cgroup.controllers");
    place(group, beside_v1 ? CGROUP_ROOT "/unified" : CGROUP_ROOT, false, path);
}

static bool is_group(const struct cgroup *group)
{
    return sysroot_exists("%s/cgroup.procs", group->directory) ||
           sysroot_exists("%s/cpu.stat", group->directory);
}

int cgroup_open_v1(const char *controller)
{
    struct cgroup root;
    place_in_v1(&root, controller, "");
    return sysroot_open(root.directory);
}

int cgroup_open_v2(void)
{
    struct cgroup root;
    place_in_v2(&root, "");
    return is_group(&root) ? sysroot_open(root.directory)
                           : fail(-ENOENT, "cgroup v2 is not mounted at " CGROUP_ROOT);
}

const char *cgroup_path(const struct cgroup *group)
{
    return group->directory[group->root_length] ? group->directory + group->root_length : "/";
}

bool cgroup_move_to_parent(struct cgroup *group)
{
    char *slash = strrchr(group->directory + group->root_length, '/');
    if (slash)
        *slash = '\0';
    return slash != NULL;
}

static bool lists_controller(char *list, const char *controller)
{
    for (char *name; (name = strsep(&list, ","));)
        if (strcmp(name, controller) == 0)
            return true;
    return false;
}

int cgroup_of_process(pid_t pid, const char *controller, struct cgroup *group)
{
    char text[4096];
    int status = pid ? sysroot_text(text, sizeof text, "/proc/%d/cgroup", pid)
                     : sysroot_text(text, sizeof text, "/proc/self/cgroup");
    if (status < 0)
        return status;

    /* Each line is ID:CONTROLLERS:PATH. Version 2 names no controllers, and has the rest. */
    const char *v1_path = NULL, *v2_path = "";
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        strsep(&line, ":");
        char *controllers = strsep(&line, ":");
        if (line && !*controllers)
            v2_path = line;
        else if (line && controller && lists_controller(controllers, controller))
            v1_path = line;
    }
    if (v1_path)
        place_in_v1(group, controller, v1_path);
    else
        place_in_v2(group, v2_path);

    while (!sysroot_exists("%s", group->directory))
        if (!cgroup_move_to_parent(group))
            return fail(-ENOENT, "no cgroup file system is mounted at %s", group->directory);
    return 0;
}

/* Whether `path` is `directory` or lies under it; if so, gives the rest. */
static const char *under(const char *path, const char *directory)
{
    size_t length = strlen(directory);
    bool inside = strncmp(path, directory, length) == 0 && strchr("/", path[length]);
    return inside ? path + length : NULL;
}

int cgroup_by_path(const char *path, const char *controller, struct cgroup *group)
{
    const char *inner = under(path, CGROUP_ROOT);
    bool v2_only = sysroot_exists(CGROUP_ROOT "/cgroup.controllers") ||
                   !sysroot_exists(CGROUP_ROOT "/cpuacct");
    bool named_v2 = v2_only || under(path, CGROUP_ROOT "/unified");
    if (!inner)
        inner = path;
    else if (!v2_only && *inner)
        inner = strchrnul(inner + 1, '/'); /* past the hierarchy's name */

    if (!named_v2) {
        place_in_v1(group, controller, inner);
        if (is_group(group))
            return 0;
    }
    place_in_v2(group, inner);
    return is_group(group) ? 0 : fail(-ENOENT, "there is no cgroup %s under " CGROUP_ROOT, path);
}

static double quota_of(const struct cgroup *group)
{
    if (group->is_v1) {
        int64_t quota, period;
        bool limited = sysroot_number(&quota, "%s/cpu.cfs_quota_us", group->directory) == 0 &&
                       quota > 0 &&
                       sysroot_number(&period, "%s/cpu.cfs_period_us", group->directory) == 0;
        return limited && period > 0 ? (double)quota / (double)period : 0;
    }

    char text[64];
    const char *numbers = text;
    uint64_t quota, period;
    bool limited = sysroot_text(text, sizeof text, "%s/cpu.max", group->directory) == 0 &&
                   scan_u64(&numbers, &quota) && scan_u64(&numbers, &period);
    return limited && period > 0 ? (double)quota / (double)period : 0;
}

double cgroup_find_quota(struct cgroup *group)
{
    struct cgroup ancestor = *group;
    double tightest = 0;
    do {
        double quota = quota_of(&ancestor);
        if (quota > 0 && (tightest == 0 || quota < tightest)) {
            tightest = quota;
            *group = ancestor;
        }
    } while (cgroup_move_to_parent(&ancestor));
    return tightest;
}

double usable_memory(void)
{
    double bytes = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    struct cgroup group;
    if (cgroup_of_process(0, "memory", &group) < 0)
        return bytes;
    const char *file = group.is_v1 ? "memory.limit_in_bytes" : "memory.max";
    do {
        int64_t limit;
        if (sysroot_number(&limit, "%s/%s", group.directory, file) == 0 && (double)limit < bytes)
            bytes = (double)limit;
    } while (cgroup_move_to_parent(&group));
    return bytes;
}
