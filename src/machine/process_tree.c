#include "machine/process_tree.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "base/number.h"
#include "base/text.h"
#include "machine/perf_access.h"
#include "machine/process_memory.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PID_LIMIT = 1 << 22 }; /* the kernel's */

enum membership { OUTSIDE_TREE, IN_TREE, IN_TREE_IGNORING_SIGCHLD };

struct tracked_thread {
    struct thread_id id;
    struct schedstat times;
    enum task_state state;
    uint64_t counted_run_ns; /* at the last count of busy threads; 0 if it is newer than that */
};

struct tracked_process {
    pid_t pid;
    struct pid_stat stat;
    uint64_t cpu_ns; /* of its own threads */
    struct io_bytes io;
    struct process_memory memory;
    bool has_parent_in_tree;
    bool needs_scan; /* it has run since the last one */
    size_t first_thread, thread_count;
};

/* Mapped, so that only the pages in use take memory. calloc would clear them all on a later run. */
struct tree_tables {
    struct tracked_process processes[MAX_TREE_THREADS];
    struct tracked_thread threads[2][MAX_TREE_THREADS];
    int clock_fds[MAX_TREE_THREADS];
    uint8_t membership[PID_LIMIT];
};

struct process_tree {
    struct tree_tables *tables;
    pthread_mutex_t lock;
    pid_t root;
    bool root_is_supervisor;
    char *cgroup; /* its directory, in place of a root */
    uid_t root_uid;
    gid_t root_gid;

    struct tracked_process *processes; /* parents first */
    size_t process_count;
    struct tracked_thread *threads, *old_threads; /* process by process; a scan swaps the two */
    size_t thread_count;
    uint8_t *membership; /* by pid */
    bool overflowed, discards_children;

    struct tree_usage departed; /* of ended processes that no parent in the tree accounts for */
    int64_t scanned_ns, counted_ns, sampled_ns;

    struct tree_activity activity;
    struct memory_sum memory;
    bool missed_child; /* in the last scan, one ended between being listed and being read */
    pid_t command;     /* a supervisor's first child */
    struct schedstat command_times;

    int *clock_fds;
    size_t clock_count;
    int clock_status;
    uint64_t before_clock_ns;
};

int process_tree_open(pid_t root, bool root_is_supervisor, struct process_tree **result)
{
    struct process_tree *tree = malloc(sizeof *tree);
    if (!tree)
        return fail_no_memory();
    *tree = (struct process_tree){
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .root = root,
        .root_is_supervisor = root_is_supervisor,
        .clock_status = CLOCK_NOT_STARTED,
    };
    *result = tree;
    return 0;
}

int process_tree_open_cgroup(const char *directory, struct process_tree **result)
{
    int status = process_tree_open(0, false, result);
    return status == 0 && !((*result)->cgroup = strdup(directory)) ? fail_no_memory() : status;
}

static void close_clocks(struct process_tree *tree)
{
    while (tree->clock_count > 0)
        close(tree->clock_fds[--tree->clock_count]);
}

void process_tree_close(struct process_tree *tree)
{
    if (!tree)
        return;
    close_clocks(tree);
    if (tree->tables)
        munmap(tree->tables, sizeof *tree->tables);
    free(tree->cgroup);
    free(tree);
}

static bool is_supervisor(const struct process_tree *tree, pid_t pid)
{
    return tree->root_is_supervisor && pid == tree->root;
}

static void add_process(void *context, pid_t pid)
{
    struct process_tree *tree = context;
    if (pid >= PID_LIMIT || tree->membership[pid] != OUTSIDE_TREE)
        return;
    if (tree->process_count == MAX_TREE_THREADS) {
        tree->overflowed = true;
        return;
    }
    tree->processes[tree->process_count++] =
        (struct tracked_process){.pid = pid, .has_parent_in_tree = pid != tree->root};
    tree->membership[pid] = IN_TREE;
    if (tree->root_is_supervisor && tree->process_count == 2 && !tree->command)
        tree->command = pid;
}

/* The file of a process that is ending belongs to root, whoever ran it. */
static void update_io(struct process_tree *tree, struct tracked_process *process)
{
    struct pid_stat later;
    if (!tree->root_is_supervisor && !pid_io_read(process->pid, &process->io))
        tree->departed.io_is_hidden |= pid_stat_read(process->pid, &later) && later.resident_bytes;
}

/* Returns false once the process has been reaped. One that has not run costs one system call. */
static bool update_process(struct process_tree *tree, struct tracked_process *process)
{
    uint64_t cpu_ns = process->cpu_ns;
    bool is_new = process->stat.parent == 0 && process->stat.start_ticks == 0;
    bool exists = pid_cpu_time(process->pid, &cpu_ns);
    if (exists && cpu_ns == process->cpu_ns && !is_new)
        return true;

    struct pid_stat stat;
    bool is_readable = pid_stat_read(process->pid, &stat);
    tree->missed_child |= is_new && (!is_readable || stat.state == TASK_ENDED);
    if (!is_readable) { /* it may still exist: we may lack descriptors, or /proc */
        process->cpu_ns = cpu_ns;
        return process->needs_scan = exists;
    }
    if (!is_new && stat.start_ticks != process->stat.start_ticks)
        return false;
    process->stat = stat;
    tree->activity.saw_ignored_sigchld |= stat.ignores_sigchld;
    update_io(tree, process);
    process->cpu_ns = cpu_ns;
    process->needs_scan = true;
    process->has_parent_in_tree = tree->membership[stat.parent % PID_LIMIT] != OUTSIDE_TREE;
    tree->membership[process->pid] = stat.ignores_sigchld ? IN_TREE_IGNORING_SIGCHLD : IN_TREE;
    tree->discards_children |=
        tree->membership[stat.parent % PID_LIMIT] == IN_TREE_IGNORING_SIGCHLD;
    return true;
}

static void add_usage(const struct process_tree *tree, const struct tracked_process *process,
                      struct tree_usage *usage)
{
    const struct pid_counts *own = &process->stat.own, *children = &process->stat.children;
    uint64_t tick_ns = SECOND / (uint64_t)sysconf(_SC_CLK_TCK);
    usage->cpu_ns += (children->user_ticks + children->system_ticks) * tick_ns;
    usage->user_ticks += children->user_ticks;
    usage->system_ticks += children->system_ticks;
    usage->page_faults += children->page_faults;
    if (is_supervisor(tree, process->pid))
        return;
    usage->cpu_ns += process->cpu_ns;
    usage->user_ticks += own->user_ticks;
    usage->system_ticks += own->system_ticks;
    usage->page_faults += own->page_faults;
    usage->io.read += process->io.read;
    usage->io.written += process->io.written;
}

static void remove_process(struct process_tree *tree, const struct tracked_process *process)
{
    if (!process->has_parent_in_tree ||
        tree->membership[process->stat.parent % PID_LIMIT] == IN_TREE_IGNORING_SIGCHLD)
        add_usage(tree, process, &tree->departed);
    tree->membership[process->pid] = OUTSIDE_TREE;
}

struct thread_scan {
    struct process_tree *tree;
    const struct tracked_process *process;
    int directory_fd;
    const struct tracked_thread *old, *old_end;
};

static struct tracked_thread *add_thread(struct process_tree *tree)
{
    tree->overflowed |= tree->thread_count == MAX_TREE_THREADS;
    return tree->overflowed ? NULL : &tree->threads[tree->thread_count++];
}

static void add_thread_times(struct process_tree *tree, const struct schedstat *before,
                             const struct schedstat *after)
{
    tree->departed.context_switches += rise(before->timeslices, after->timeslices);
    tree->activity.run_ns += rise(before->run_ns, after->run_ns);
    tree->activity.run_queue_ns += rise(before->run_queue_ns, after->run_queue_ns);
}

/* One that has not run can only have been woken, which shows soon enough. */
static void update_thread(const struct thread_scan *scan, struct tracked_thread *thread)
{
    struct process_tree *tree = scan->tree;
    const struct pid_stat *stat = &scan->process->stat;
    pid_t id = thread->id.thread;
    struct schedstat before = thread->times;
    thread_schedstat_read(scan->directory_fd, id, &thread->times);
    add_thread_times(tree, &before, &thread->times);
    if (id == tree->command)
        tree->command_times = thread->times;

    if (id == thread->id.process)
        thread->state = stat->state;
    else if (thread->times.run_ns != before.run_ns || before.run_ns == 0 ||
             thread->state != TASK_ASLEEP)
        thread->state = thread_state_read(scan->directory_fd, id);
}

/* The kernel lists threads from oldest to newest, so one pass finds each in the last scan. */
static void scan_thread(void *context, pid_t id)
{
    struct thread_scan *scan = context;
    struct process_tree *tree = scan->tree;
    struct tracked_thread *thread = add_thread(tree);
    if (!thread)
        return;
    const struct tracked_thread *old = scan->old;
    while (old < scan->old_end && old->id.thread != id)
        old++;
    *thread = old < scan->old_end ? *old : (struct tracked_thread){.id = {scan->process->pid, id}};
    scan->old = old < scan->old_end ? old + 1 : scan->old;

    if (!is_supervisor(tree, scan->process->pid))
        update_thread(scan, thread);
    thread_for_each_child(scan->directory_fd, id, add_process, tree);
}

/* The directory belongs to the process's effective ids. Only root can change those by other means.
 */
static void check_ids(struct process_tree *tree, pid_t pid, int directory_fd)
{
    struct stat status;
    if (tree->cgroup || fstat(directory_fd, &status) < 0)
        return;
    if (pid == tree->root && !tree->root_uid) {
        tree->root_uid = status.st_uid;
        tree->root_gid = status.st_gid;
    }
    /* A process that has just been reaped shows root's ids. */
    if (tree->root_uid != 0 && (status.st_uid != tree->root_uid || status.st_gid != tree->root_gid))
        tree->activity.saw_set_id |= pid_cpu_time(pid, &(uint64_t){0});
}

static void scan_process(struct process_tree *tree, struct tracked_process *process)
{
    struct thread_scan scan = {tree, process, -1, tree->old_threads + process->first_thread};
    scan.old_end = scan.old + process->thread_count;
    process->first_thread = tree->thread_count;

    /* The supervisor adopts orphans without running. */
    if (process->needs_scan || is_supervisor(tree, process->pid)) {
        scan.directory_fd = pid_threads_open(process->pid);
        check_ids(tree, process->pid, scan.directory_fd);
        if (scan.directory_fd >= 0 && process->stat.thread_count > 1)
            pid_for_each_thread(scan.directory_fd, scan_thread, &scan);
        else
            scan_thread(&scan, process->pid);
        file_close(&scan.directory_fd);
    } else {
        for (struct tracked_thread *thread; scan.old < scan.old_end && (thread = add_thread(tree));)
            *thread = *scan.old++;
    }
    process->thread_count = tree->thread_count - process->first_thread;
    process->needs_scan = false;
}

static uint64_t resident_bytes_of(const struct process_tree *tree, pid_t pid)
{
    for (size_t i = 0; i < tree->process_count; i++)
        if (tree->processes[i].pid == pid)
            return tree->processes[i].stat.resident_bytes;
    return 0;
}

static void update_peaks(struct process_tree *tree)
{
    struct tree_activity *activity = &tree->activity;
    struct memory_sum *sum = &tree->memory;
    sum->private_bytes = sum->mapped_bytes = 0;
    for (size_t i = 0; i < tree->process_count; i++) {
        struct tracked_process *process = &tree->processes[i];
        const struct pid_stat *stat = &process->stat;
        if (is_supervisor(tree, process->pid))
            continue;
        struct process_memory *memory = &process->memory;
        if (stat->is_forked && process->has_parent_in_tree && !is_supervisor(tree, stat->parent))
            memory_sum_add_forked(sum, process->pid, stat,
                                  memory->was_forked ? 0 : resident_bytes_of(tree, stat->parent),
                                  memory);
        else
            memory_sum_add(sum, process->pid, stat, memory);
        activity->peak_process_bytes += rise(activity->peak_process_bytes, stat->resident_bytes);
    }
    activity->peak_bytes += rise(activity->peak_bytes, sum->private_bytes + sum->mapped_bytes);
    activity->peak_bytes += rise(activity->peak_bytes, activity->peak_process_bytes);
}

static int read_tree(struct process_tree *tree, bool scan, struct tree_usage *usage)
{
    if (scan) {
        struct tracked_thread *spare = tree->old_threads;
        tree->old_threads = tree->threads;
        tree->threads = spare;
        tree->thread_count = 0;
        tree->overflowed = tree->missed_child = false;
        tree->scanned_ns = monotonic_ns();
        if (tree->cgroup)
            cgroup_for_each_process(tree->cgroup, add_process, tree);
    }

    /* Parents are read first, so a child that is reaped meanwhile is missed once, never doubled. */
    size_t kept = 0;
    for (size_t i = 0; i < tree->process_count; i++) {
        struct tracked_process *process = &tree->processes[i];
        if (!update_process(tree, process)) {
            remove_process(tree, process);
            continue;
        }
        if (scan)
            scan_process(tree, process);
        tree->processes[kept++] = *process;
    }
    tree->process_count = kept;
    update_peaks(tree);

    *usage = tree->departed;
    for (const struct tracked_process *it = tree->processes; it < tree->processes + kept; it++) {
        add_usage(tree, it, usage);
        usage->resident_bytes += is_supervisor(tree, it->pid) ? 0 : it->stat.resident_bytes;
    }
    if (tree->overflowed)
        return fail(-E2BIG, "process %d and its descendants have over %d threads", tree->root,
                    MAX_TREE_THREADS);
    return 0;
}

/* A task clock counts time in the kernel too, whatever it excludes, and so needs no privilege. */
static int open_clock(struct process_tree *tree, pid_t thread)
{
    struct perf_event_attr attributes = {
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_TASK_CLOCK,
        .inherit = true,
        .exclude_kernel = true,
        .exclude_hv = true,
        .disabled = is_supervisor(tree, thread),
        .enable_on_exec = is_supervisor(tree, thread),
    };
    int fd = perf_open(&attributes, thread, -1, -1, 0);
    if (fd >= 0)
        tree->clock_fds[tree->clock_count++] = fd;
    return fd < 0 && fd != -ESRCH ? fd : 0;
}

/* The threads are listed before any clock starts. A child that inherited a clock and then got its
 * own would count twice. */
static int attach(struct process_tree *tree)
{
    struct tree_tables *tables =
        mmap(NULL, sizeof *tables, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (tables == MAP_FAILED)
        return fail_no_memory();
    madvise(tables, sizeof *tables, MADV_NOHUGEPAGE);
    tree->tables = tables;
    tree->processes = tables->processes;
    tree->threads = tables->threads[0];
    tree->old_threads = tables->threads[1];
    tree->clock_fds = tables->clock_fds;
    tree->membership = tables->membership;

    if (tree->cgroup)
        return 0;

    /* The kernel's delay is taken between two scans, so that the list is fresh for the clocks. */
    struct tree_usage usage;
    add_process(tree, tree->root);
    read_tree(tree, true, &usage);
    int status = open_clock(tree, tree->root);
    close_clocks(tree);
    int listed = read_tree(tree, true, &usage);

    /* A program that measures itself needs its descriptors. */
    if (tree->root == getpid() && (long)tree->thread_count > sysconf(_SC_OPEN_MAX) / 8)
        status = -EMFILE;
    for (size_t i = 0; listed == 0 && status == 0 && i < tree->thread_count; i++)
        status = open_clock(tree, tree->threads[i].id.thread);

    tree->before_clock_ns = usage.cpu_ns;
    if ((tree->clock_status = listed < 0 ? listed : status) < 0)
        close_clocks(tree);
    return tree->process_count > 0 ? listed : fail(-ESRCH, "there is no process %d", tree->root);
}

int process_tree_attach(struct process_tree *tree)
{
    pthread_mutex_lock(&tree->lock);
    int status = attach(tree);
    pthread_mutex_unlock(&tree->lock);
    return status;
}

int process_tree_clock_status(struct process_tree *tree)
{
    return tree->clock_status;
}

uint64_t process_tree_clock_ns(struct process_tree *tree)
{
    uint64_t total_ns = tree->clock_status == 0 ? tree->before_clock_ns : 0, ns;
    for (size_t i = 0; i < tree->clock_count; i++)
        if (read(tree->clock_fds[i], &ns, sizeof ns) == sizeof ns)
            total_ns += ns;
    return total_ns;
}

int process_tree_scan(struct process_tree *tree)
{
    return process_tree_read(tree, true, &(struct tree_usage){0});
}

int process_tree_read(struct process_tree *tree, bool scan, struct tree_usage *usage)
{
    pthread_mutex_lock(&tree->lock);
    int status = read_tree(tree, scan, usage);
    pthread_mutex_unlock(&tree->lock);
    return status;
}

static void count_states(const struct process_tree *tree, size_t counts[TASK_STATES])
{
    pid_t self = gettid();
    for (struct tracked_thread *it = tree->threads; it < tree->threads + tree->thread_count; it++)
        counts[it->state] += it->id.thread != self && !is_supervisor(tree, it->id.process);
}

static void add_state_sample(struct process_tree *tree, const size_t counts[TASK_STATES],
                             uint64_t ns)
{
    /* The parent of a missed child was read too early to be seen waking. */
    bool has_ended = !tree->cgroup && counts[TASK_IN_IO] + counts[TASK_ASLEEP] == 0;
    if (counts[TASK_RUNNABLE] == 0 && (tree->missed_child || has_ended))
        return;

    struct tree_activity *activity = &tree->activity;
    if (counts[TASK_RUNNABLE] > 0)
        activity->runnable_ns += ns;
    else if (counts[TASK_IN_IO] > 0)
        activity->io_ns += ns;
    else
        activity->asleep_ns += ns;
    activity->samples++;
    double threads = (double)counts[TASK_RUNNABLE];
    activity->runnable_thread_ns += threads * (double)ns;
    activity->squared_thread_ns += threads * threads * (double)ns;
}

struct tree_sample process_tree_sample_states(struct process_tree *tree)
{
    size_t counts[TASK_STATES] = {0};
    pthread_mutex_lock(&tree->lock);
    tree->memory.walk_ns = 0;
    if (tree->membership && read_tree(tree, true, &(struct tree_usage){0}) == 0) {
        count_states(tree, counts);
        add_state_sample(tree, counts, (uint64_t)(tree->scanned_ns - tree->sampled_ns));
        tree->sampled_ns = tree->scanned_ns;
    }
    struct tree_sample sample = {
        .threads = counts[TASK_RUNNABLE] + counts[TASK_IN_IO] + counts[TASK_ASLEEP],
        .runnable_threads = counts[TASK_RUNNABLE],
        .walk_ns = tree->memory.walk_ns,
    };
    pthread_mutex_unlock(&tree->lock);
    return sample;
}

void process_tree_end_command(struct process_tree *tree, const struct schedstat *last)
{
    pthread_mutex_lock(&tree->lock);
    add_thread_times(tree, &tree->command_times, last);
    tree->command_times = *last;
    pthread_mutex_unlock(&tree->lock);
}

void process_tree_reset_activity(struct process_tree *tree)
{
    pthread_mutex_lock(&tree->lock);
    tree->activity = (struct tree_activity){0};
    tree->sampled_ns = monotonic_ns();
    update_peaks(tree);
    pthread_mutex_unlock(&tree->lock);
}

struct tree_activity process_tree_activity(struct process_tree *tree)
{
    pthread_mutex_lock(&tree->lock);
    struct tree_activity activity = tree->activity;
    pthread_mutex_unlock(&tree->lock);
    return activity;
}

bool process_tree_contains(struct process_tree *tree, pid_t pid)
{
    pthread_mutex_lock(&tree->lock);
    bool contains = tree->membership && tree->membership[pid % PID_LIMIT] != OUTSIDE_TREE;
    pthread_mutex_unlock(&tree->lock);
    return contains;
}

bool process_tree_discards_children(struct process_tree *tree)
{
    pthread_mutex_lock(&tree->lock);
    bool discards = tree->discards_children;
    pthread_mutex_unlock(&tree->lock);
    return discards;
}

bool process_tree_thread(struct process_tree *tree, size_t index, struct thread_id *id)
{
    pthread_mutex_lock(&tree->lock);
    bool exists = index < tree->thread_count;
    if (exists)
        *id = tree->threads[index].id;
    pthread_mutex_unlock(&tree->lock);
    return exists;
}

/* A new thread may have taken over from one that has ended, so it is not counted yet. */
size_t process_tree_count_busy_threads(struct process_tree *tree, double share)
{
    size_t count = 0;
    pthread_mutex_lock(&tree->lock);
    double min_ns = share * (double)(tree->scanned_ns - tree->counted_ns);
    for (struct tracked_thread *it = tree->threads; it < tree->threads + tree->thread_count; it++) {
        count += it->counted_run_ns && (double)rise(it->counted_run_ns, it->times.run_ns) > min_ns;
        it->counted_run_ns = it->times.run_ns;
    }
    tree->counted_ns = tree->scanned_ns;
    pthread_mutex_unlock(&tree->lock);
    return count;
}
