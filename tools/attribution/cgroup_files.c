#include "attribution/cgroup_files.h"

#include "base/file.h"
#include "base/number.h"
#include "base/text.h"
#include "machine/cgroup.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

int cgroup_mounts_open(struct cgroup_mounts *mounts)
{
    *mounts = (struct cgroup_mounts){{
        [UNIFIED] = cgroup_open_v2(),
        [V1_CPUACCT] = cgroup_open_v1("cpuacct"),
        [V1_CPU] = cgroup_open_v1("cpu"),
        [V1_MEMORY] = cgroup_open_v1("memory"),
    }};
    if (mounts->fds[UNIFIED] < 0 && mounts->fds[V1_CPUACCT] < 0)
        return fail(-ENOENT, "neither cgroup v2 nor the cpuacct controller of cgroup v1 is mounted "
                             "at " CGROUP_ROOT);
    return 0;
}

void cgroup_mounts_close(struct cgroup_mounts *mounts)
{
    for (size_t i = 0; i < HIERARCHIES; i++)
        file_close(&mounts->fds[i]);
}

static const char *relative(const char *path)
{
    return path[1] ? path + 1 : ".";
}

struct file_text {
    char text[1024];
};

/* Empty on failure. Files are opened anew each time, since thousands of open ones would pass the
 * usual limit, and each would hold a page of the kernel's memory. */
static const char *read_file(int mount_fd, const char *path, const char *name,
                             struct file_text *file)
{
    char whole[PATH_SIZE + NAME_MAX];
    if (mount_fd < 0 || !text_format(whole, sizeof whole, "%s/%s", relative(path), name))
        return "";
    int fd = openat(mount_fd, whole, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return "";
    ssize_t length = read(fd, file->text, sizeof file->text - 1);
    close(fd);
    file->text[length > 0 ? length : 0] = '\0';
    return file->text;
}

static double number_at(const char *text)
{
    uint64_t value;
    return scan_u64(&text, &value) ? (double)value : NAN;
}

static double field(const char *text, const char *key)
{
    return number_at(text_field(text, key));
}

/* The first line is "some avg10=A avg60=B avg300=C total=MICROSECONDS". */
static double stalled_seconds(const char *pressure)
{
    const char *total = strstr(pressure, "total=");
    return total ? number_at(total + strlen("total=")) / 1e6 : NAN;
}

struct cgroup_counters cgroup_read_counters(const struct cgroup_mounts *mounts,
                                            enum cgroup_hierarchy hierarchy, const char *path,
                                            const struct cgroup_counters *last)
{
    const int *fds = mounts->fds, unified = hierarchy == UNIFIED ? fds[UNIFIED] : -1;
    struct cgroup_counters counters;
    struct file_text stat_file, file;

    const char *stat = read_file(unified, path, "cpu.stat", &stat_file);
    counters.cpu_s =
        hierarchy == UNIFIED
            ? field(stat, "usage_usec") / 1e6
            : number_at(read_file(fds[V1_CPUACCT], path, "cpuacct.usage", &file)) / 1e9;
    if (last && counters.cpu_s == last->cpu_s)
        return *last;
    counters.wait_s = stalled_seconds(read_file(unified, path, "cpu.pressure", &file));

    /* A controller is attached to only one of the two versions. */
    if (fds[V1_CPU] >= 0)
        stat = read_file(fds[V1_CPU], path, "cpu.stat", &stat_file);
    counters.throttled_s = fds[V1_CPU] >= 0 ? field(stat, "throttled_time") / 1e9
                                            : field(stat, "throttled_usec") / 1e6;
    counters.quota_periods = field(stat, "nr_periods");
    counters.throttled_periods = field(stat, "nr_throttled");
    counters.memory_bytes = number_at(
        fds[V1_MEMORY] >= 0 ? read_file(fds[V1_MEMORY], path, "memory.usage_in_bytes", &file)
                            : read_file(unified, path, "memory.current", &file));
    return counters;
}

bool cgroup_read_directory(const struct cgroup_mounts *mounts, enum cgroup_hierarchy hierarchy,
                           const char *path, struct cgroup_directory *directory)
{
    struct stat status;
    if (fstatat(mounts->fds[hierarchy], relative(path), &status, 0) < 0)
        return false;
    /* Each subdirectory adds a link. Most cgroups have none, and listing their files is slow. */
    *directory = (struct cgroup_directory){status.st_ino, status.st_nlink != 2};
    return true;
}

void cgroup_for_each_child(const struct cgroup_mounts *mounts, enum cgroup_hierarchy hierarchy,
                           const char *path, cgroup_visitor *visit, void *context)
{
    int fd = openat(mounts->fds[hierarchy], relative(path), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *directory = fd < 0 ? NULL : fdopendir(fd);
    if (!directory) {
        file_close(&fd);
        return;
    }
    for (const struct dirent *entry; (entry = readdir(directory));)
        if (entry->d_type == DT_DIR && strcmp(entry->d_name, ".") != 0 &&
            strcmp(entry->d_name, "..") != 0)
            visit(context, entry->d_name);
    closedir(directory);
}

struct process_search {
    const struct cgroup_mounts *mounts;
    enum cgroup_hierarchy hierarchy;
    const char *parent;
    pid_t pid;
};

static void search_child(void *context, const char *name)
{
    struct process_search *search = context;
    char path[PATH_SIZE];
    if (!search->pid && text_format(path, sizeof path, "%s/%s", search->parent, name))
        search->pid = cgroup_any_process(search->mounts, search->hierarchy, path, true);
}

pid_t cgroup_any_process(const struct cgroup_mounts *mounts, enum cgroup_hierarchy hierarchy,
                         const char *path, bool with_descendants)
{
    struct file_text file;
    double pid = number_at(read_file(mounts->fds[hierarchy], path, "cgroup.procs", &file));
    struct process_search search = {mounts, hierarchy, path, pid <= INT_MAX ? (pid_t)pid : 0};
    if (!search.pid && with_descendants)
        cgroup_for_each_child(mounts, hierarchy, path, search_child, &search);
    return search.pid;
}
