#include "machine/running_threads.h"

#include "base/file.h"
#include "base/number.h"
#include "base/text.h"
#include "machine/proc_pid.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

/* Counted from 1, as in proc(5). */
enum { FIELD_STATE = 3, FIELD_PROCESSOR = 39 };

int thread_stat_open(struct thread_id id)
{
    char path[64];
    text_format(path, sizeof path, "/proc/%d/task/%d/stat", id.process, id.thread);
    return open(path, O_RDONLY | O_CLOEXEC);
}

int thread_running_cpu(int stat_fd)
{
    char text[1024];
    if (file_read_text(stat_fd, text, sizeof text) <= 0)
        return -1;
    const char *field = strrchr(text, ')'); /* the name before it may hold anything */
    if (!field || !starts_with(field, ") R"))
        return -1;
    for (int i = FIELD_STATE; field && i <= FIELD_PROCESSOR; i++)
        field = strchr(field + 1, ' ');
    uint64_t cpu;
    return field && scan_u64(&field, &cpu) ? (int)cpu : -1;
}

struct tree_walk {
    struct running_threads *running;
    pid_t caller;
    pid_t processes[MAX_SCANNED_THREADS]; /* a queue */
    size_t next, process_count, thread_count;
    int threads_fd; /* of the next process */
};

static void add_process(void *context, pid_t pid)
{
    struct tree_walk *scan = context;
    if (scan->process_count < MAX_SCANNED_THREADS)
        scan->processes[scan->process_count++] = pid;
    else
        scan->thread_count = MAX_SCANNED_THREADS + 1;
}

static void scan_thread(void *context, pid_t thread)
{
    struct tree_walk *scan = context;
    if (thread == scan->caller || ++scan->thread_count > MAX_SCANNED_THREADS)
        return;
    struct thread_id id = {scan->processes[scan->next], thread};
    int fd = thread_stat_open(id), cpu = thread_running_cpu(fd);
    file_close(&fd);
    if (cpu >= 0)
        scan->running->items[scan->running->count++] = (struct running_thread){id, (unsigned)cpu};
    thread_for_each_child(scan->threads_fd, thread, add_process, scan);
}

bool running_threads_scan(pid_t root, bool root_is_supervisor, struct running_threads *running)
{
    struct tree_walk scan = {running, gettid(), {root}, .process_count = 1};
    running->count = 0;
    for (; scan.next < scan.process_count && scan.thread_count <= MAX_SCANNED_THREADS;
         scan.next++) {
        if ((scan.threads_fd = pid_threads_open(scan.processes[scan.next])) < 0)
            continue;
        if (scan.next == 0 && root_is_supervisor)
            thread_for_each_child(scan.threads_fd, root, add_process, &scan);
        else
            pid_for_each_thread(scan.threads_fd, scan_thread, &scan);
        file_close(&scan.threads_fd);
    }
    return scan.thread_count <= MAX_SCANNED_THREADS;
}
