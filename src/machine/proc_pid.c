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
    FIELD_MINOR_FAULTS = 10,
    FIELD_CHILD_MINOR_FAULTS,
    FIELD_MAJOR_FAULTS,
    FIELD_CHILD_MAJOR_FAULTS,
    FIELD_USER,
    FIELD_SYSTEM,
    FIELD_CHILD_USER,
    FIELD_CHILD_SYSTEM,
    FIELD_START_TIME = 22,
    FIELD_RESIDENT_PAGES = 24,
    FIELD_IGNORED_SIGNALS = 33,
    FIELD_COUNT
};

bool pid_stat_read(pid_t pid, struct pid_stat *stat)
{
    char path[64], text[2048];
    text_format(path, sizeof path, "/proc/%d/stat", pid);
    path_read_text(path, text, sizeof text);
    char *rest = strrchr(text, ')'); /* the name before it may hold anything */
    if (!rest || rest[1] != ' ')
        return false;

    uint64_t fields[FIELD_COUNT] = {0};
    bool is_zombie = rest[2] == 'Z';
    rest += 2;
    for (size_t i = FIELD_STATE; rest && i < FIELD_COUNT; i++)
        parse_u64(strsep(&rest, " "), &fields[i]);
    *stat = (struct pid_stat){
        .parent = (pid_t)fields[FIELD_PARENT],
        .start_ticks = fields[FIELD_START_TIME],
        .own = {fields[FIELD_USER], fields[FIELD_SYSTEM],
                fields[FIELD_MINOR_FAULTS] + fields[FIELD_MAJOR_FAULTS]},
        .children = {fields[FIELD_CHILD_USER], fields[FIELD_CHILD_SYSTEM],
                     fields[FIELD_CHILD_MINOR_FAULTS] + fields[FIELD_CHILD_MAJOR_FAULTS]},
        .resident_bytes = fields[FIELD_RESIDENT_PAGES] * (uint64_t)sysconf(_SC_PAGESIZE),
        .ignores_sigchld = !is_zombie && (fields[FIELD_IGNORED_SIGNALS] >> (SIGCHLD - 1) & 1),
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

int pid_threads_open(pid_t pid)
{
    char path[64];
    text_format(path, sizeof path, "/proc/%d/task", pid);
    return open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

void pid_for_each_thread(int threads_fd, pid_visitor *visit, void *context)
{
    _Alignas(struct dirent64) char entries[8192];
    for (ssize_t size; (size = getdents64(threads_fd, entries, sizeof entries)) > 0;) {
        for (ssize_t at = 0; at < size;) {
            const struct dirent64 *entry = (const struct dirent64 *)(entries + at);
            uint64_t thread;
            at += entry->d_reclen;
            if (parse_u64(entry->d_name, &thread))
                visit(context, (pid_t)thread);
        }
    }
}

static int open_thread_file(int threads_fd, pid_t thread, const char *name)
{
    char path[64];
    text_format(path, sizeof path, "%d/%s", thread, name);
    return openat(threads_fd, path, O_RDONLY | O_CLOEXEC);
}

/* The list has no bound, so it is parsed as it comes. Each number ends in a blank. */
void thread_for_each_child(int threads_fd, pid_t thread, pid_visitor *visit, void *context)
{
    int fd = open_thread_file(threads_fd, thread, "children");
    char text[4096];
    pid_t child = 0;
    for (ssize_t size; (size = read(fd, text, sizeof text)) > 0;) {
        for (const char *at = text; at < text + size; at++) {
            if (*at == ' ')
                visit(context, child);
            child = *at == ' ' ? 0 : child * 10 + (*at - '0');
        }
    }
    file_close(&fd);
}

void thread_schedstat_read(int threads_fd, pid_t thread, uint64_t *run_ns, uint64_t *timeslices)
{
    int fd = open_thread_file(threads_fd, thread, "schedstat");
    char text[128];
    const char *rest = text;
    uint64_t wait_ns;
    if (file_read_text(fd, text, sizeof text) > 0 && scan_u64(&rest, run_ns) &&
        scan_u64(&rest, &wait_ns))
        scan_u64(&rest, timeslices);
    file_close(&fd);
}
