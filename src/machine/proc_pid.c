#include "machine/proc_pid.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/number.h"
#include "base/text.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

/* Counted from 1, as in proc(5). */
enum {
    FIELD_STATE = 3,
    FIELD_PARENT,
    FIELD_FLAGS = 9,
    FIELD_MINOR_FAULTS,
    FIELD_CHILD_MINOR_FAULTS,
    FIELD_MAJOR_FAULTS,
    FIELD_CHILD_MAJOR_FAULTS,
    FIELD_USER,
    FIELD_SYSTEM,
    FIELD_CHILD_USER,
    FIELD_CHILD_SYSTEM,
    FIELD_THREADS = 20,
    FIELD_START_TIME = 22,
    FIELD_RESIDENT_PAGES = 24,
    FIELD_IGNORED_SIGNALS = 33,
    FIELD_COUNT
};

enum { PF_FORKNOEXEC = 0x40 };

static ssize_t read_pid_file(pid_t pid, const char *name, char *text, size_t size)
{
    char path[64];
    text_format(path, sizeof path, "/proc/%d/%s", pid, name);
    return path_read_text(path, text, size);
}

/* The name before the state may hold anything. */
static char *find_state(char *stat_text)
{
    char *name_end = strrchr(stat_text, ')');
    return name_end && name_end[1] == ' ' ? name_end + 2 : NULL;
}

static enum task_state state_of(char letter)
{
    switch (letter) {
    case 'R':
        return TASK_RUNNABLE;
    case 'D':
        return TASK_IN_IO;
    case 'Z':
    case 'X':
        return TASK_ENDED;
    default:
        return TASK_ASLEEP;
    }
}

bool pid_stat_read(pid_t pid, struct pid_stat *stat)
{
    char text[2048];
    char *rest = read_pid_file(pid, "stat", text, sizeof text) > 0 ? find_state(text) : NULL;
    if (!rest)
        return false;

    uint64_t fields[FIELD_COUNT] = {0};
    enum task_state state = state_of(*rest);
    for (size_t i = FIELD_STATE; rest && i < FIELD_COUNT; i++)
        parse_u64(strsep(&rest, " "), &fields[i]);
    *stat = (struct pid_stat){
        .state = state,
        .thread_count = fields[FIELD_THREADS],
        .parent = (pid_t)fields[FIELD_PARENT],
        .start_ticks = fields[FIELD_START_TIME],
        .own = {fields[FIELD_USER], fields[FIELD_SYSTEM],
                fields[FIELD_MINOR_FAULTS] + fields[FIELD_MAJOR_FAULTS]},
        .children = {fields[FIELD_CHILD_USER], fields[FIELD_CHILD_SYSTEM],
                     fields[FIELD_CHILD_MINOR_FAULTS] + fields[FIELD_CHILD_MAJOR_FAULTS]},
        .resident_bytes = fields[FIELD_RESIDENT_PAGES] * (uint64_t)sysconf(_SC_PAGESIZE),
        .ignores_sigchld =
            state != TASK_ENDED && (fields[FIELD_IGNORED_SIGNALS] >> (SIGCHLD - 1) & 1),
        .is_forked = fields[FIELD_FLAGS] & PF_FORKNOEXEC,
    };
    return true;
}

bool pid_cpu_time(pid_t pid, uint64_t *ns)
{
    clockid_t clock;
    struct timespec time;
    if (clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &time) < 0)
        return false;
    *ns = (uint64_t)(time.tv_sec * SECOND + time.tv_nsec);
    return true;
}

void pid_mapped_bytes(pid_t pid, uint64_t *bytes)
{
    char text[256];
    const char *rest = text;
    uint64_t size, resident, mapped;
    if (read_pid_file(pid, "statm", text, sizeof text) > 0 && scan_u64(&rest, &size) &&
        scan_u64(&rest, &resident) && scan_u64(&rest, &mapped))
        *bytes = mapped * (uint64_t)sysconf(_SC_PAGESIZE);
}

void pid_shared_bytes(pid_t pid, uint64_t *bytes)
{
    char text[2048];
    uint64_t clean_kib, dirty_kib;
    if (read_pid_file(pid, "smaps_rollup", text, sizeof text) > 0 &&
        field_u64(text, "Shared_Clean", &clean_kib) && field_u64(text, "Shared_Dirty", &dirty_kib))
        *bytes = (clean_kib + dirty_kib) * 1024;
}

bool pid_io_read(pid_t pid, struct io_bytes *bytes)
{
    char text[512];
    return read_pid_file(pid, "io", text, sizeof text) > 0 &&
           field_u64(text, "read_bytes", &bytes->read) &&
           field_u64(text, "write_bytes", &bytes->written);
}

bool pid_name_read(pid_t pid, char name[PID_NAME_SIZE])
{
    ssize_t length = read_pid_file(pid, "comm", name, PID_NAME_SIZE);
    if (length > 0 && name[length - 1] == '\n')
        name[length - 1] = '\0';
    return length > 0;
}

int pid_threads_open(pid_t pid)
{
    char path[64];
    text_format(path, sizeof path, "/proc/%d/task", pid);
    return open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

struct listing {
    pid_visitor *visit;
    void *context;
    unsigned depth;
};

typedef void entry_visitor(int directory_fd, const struct dirent64 *entry, struct listing listing);

static void for_each_entry(int directory_fd, entry_visitor *visit, struct listing listing)
{
    _Alignas(struct dirent64) char entries[4096];
    for (ssize_t size; (size = getdents64(directory_fd, entries, sizeof entries)) > 0;) {
        for (ssize_t at = 0; at < size;) {
            const struct dirent64 *entry = (const struct dirent64 *)(entries + at);
            at += entry->d_reclen;
            visit(directory_fd, entry, listing);
        }
    }
}

static void visit_if_id(int directory_fd, const struct dirent64 *entry, struct listing listing)
{
    (void)directory_fd;
    uint64_t id;
    if (parse_u64(entry->d_name, &id))
        listing.visit(listing.context, (pid_t)id);
}

void pid_for_each_process(pid_visitor *visit, void *context)
{
    int fd = open("/proc", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    for_each_entry(fd, visit_if_id, (struct listing){visit, context});
    file_close(&fd);
}

void pid_for_each_thread(int threads_fd, pid_visitor *visit, void *context)
{
    for_each_entry(threads_fd, visit_if_id, (struct listing){visit, context});
}

static int open_thread_file(int threads_fd, pid_t thread, const char *name)
{
    char path[64];
    text_format(path, sizeof path, "%d/%s", thread, name);
    return openat(threads_fd, path, O_RDONLY | O_CLOEXEC);
}

/* The list has no bound, so it is parsed as it comes. Each number ends in white space. A process
 * outside our pid namespace is listed as 0. Closes the file. */
static void visit_listed_ids(int fd, pid_visitor *visit, void *context)
{
    char text[4096];
    pid_t id = 0;
    for (ssize_t size; (size = read(fd, text, sizeof text)) > 0;) {
        for (const char *at = text; at < text + size; at++) {
            if (*at < '0' && id > 0)
                visit(context, id);
            id = *at < '0' ? 0 : id * 10 + (*at - '0');
        }
    }
    file_close(&fd);
}

void thread_for_each_child(int threads_fd, pid_t thread, pid_visitor *visit, void *context)
{
    visit_listed_ids(open_thread_file(threads_fd, thread, "children"), visit, context);
}

static entry_visitor visit_if_cgroup;

static void visit_cgroup(int parent_fd, const char *name, struct listing listing)
{
    enum { MAX_DEPTH = 12 }; /* each level takes stack */
    int fd = openat(parent_fd, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    visit_listed_ids(openat(fd, "cgroup.procs", O_RDONLY | O_CLOEXEC), listing.visit,
                     listing.context);
    if (++listing.depth < MAX_DEPTH)
        for_each_entry(fd, visit_if_cgroup, listing);
    file_close(&fd);
}

static void visit_if_cgroup(int directory_fd, const struct dirent64 *entry, struct listing listing)
{
    if (entry->d_type == DT_DIR && !has_word(". ..", entry->d_name))
        visit_cgroup(directory_fd, entry->d_name, listing);
}

void cgroup_for_each_process(const char *directory, pid_visitor *visit, void *context)
{
    visit_cgroup(AT_FDCWD, directory, (struct listing){visit, context});
}

enum task_state thread_state_read(int threads_fd, pid_t thread)
{
    int fd = open_thread_file(threads_fd, thread, "stat");
    char text[128];
    const char *state = file_read_text(fd, text, sizeof text) > 0 ? find_state(text) : NULL;
    file_close(&fd);
    return state ? state_of(*state) : TASK_ENDED;
}

static void read_schedstat(int fd, struct schedstat *stat)
{
    char text[128];
    const char *rest = text;
    if (file_read_text(fd, text, sizeof text) > 0 && scan_u64(&rest, &stat->run_ns) &&
        scan_u64(&rest, &stat->run_queue_ns))
        scan_u64(&rest, &stat->timeslices);
    file_close(&fd);
}

void thread_schedstat_read(int threads_fd, pid_t thread, struct schedstat *stat)
{
    read_schedstat(open_thread_file(threads_fd, thread, "schedstat"), stat);
}

void pid_schedstat_read(pid_t pid, struct schedstat *stat)
{
    char path[64];
    text_format(path, sizeof path, "/proc/%d/schedstat", pid);
    read_schedstat(open(path, O_RDONLY | O_CLOEXEC), stat);
}
