#include "attribution/process_usage.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/number.h"
#include "util/alloc.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_ENDED_PROCESSES = 100000 };

struct process_scan {
    struct process_usage *table;
    const struct cgroup_table *cgroups;
    struct process_list old;
    size_t old_index;
};

struct thread_waits {
    int threads_fd;
    struct schedstat sum;
};

static void add_thread_wait(void *context, pid_t thread)
{
    struct thread_waits *waits = context;
    struct schedstat stat = {0};
    thread_schedstat_read(waits->threads_fd, thread, &stat);
    waits->sum.run_queue_ns += stat.run_queue_ns;
    waits->sum.timeslices += stat.timeslices;
}

/* No timeslices means that the kernel keeps no scheduler statistics. */
static struct schedstat read_waits(pid_t pid, const struct pid_stat *stat)
{
    struct thread_waits waits = {0};
    if (stat->thread_count == 1) {
        pid_schedstat_read(pid, &waits.sum);
    } else {
        waits.threads_fd = pid_threads_open(pid);
        pid_for_each_thread(waits.threads_fd, add_thread_wait, &waits);
        file_close(&waits.threads_fd);
    }
    return waits.sum;
}

static void retire(struct process_usage *table, struct process_entry *entry)
{
    entry->usage.memory_bytes = NAN;
    entry->recent_cpu_s = 0;
    if (entry->usage.cpu_s > 0 && table->ended.count < MAX_ENDED_PROCESSES)
        *PUSH(table->ended.entries, table->ended.count) = *entry;
    else
        free(entry->cgroup);
}

/* The last scan's entry with this pid, which is then the caller's; or NULL. /proc lists processes
 * in order, so those that are passed over have ended. */
static struct process_entry *take_old_entry(struct process_scan *scan, pid_t pid)
{
    while (scan->old_index < scan->old.count && scan->old.entries[scan->old_index].pid <= pid) {
        struct process_entry *entry = &scan->old.entries[scan->old_index++];
        if (entry->pid == pid)
            return entry;
        retire(scan->table, entry);
    }
    return NULL;
}

static void add_usage(struct process_entry *entry, uint64_t cpu_ns, struct schedstat waits)
{
    entry->recent_cpu_s = (double)rise(entry->cpu_ns, cpu_ns) / 1e9;
    add_if_known(&entry->usage.cpu_s, entry->recent_cpu_s);
    if (waits.timeslices > 0)
        add_if_known(&entry->usage.wait_s,
                     (double)rise(entry->run_queue_ns, waits.run_queue_ns) / 1e9);
    entry->cpu_ns = cpu_ns;
    entry->run_queue_ns = waits.run_queue_ns;
}

static void update_entry(const struct process_scan *scan, struct process_entry *entry,
                         uint64_t cpu_ns, const struct pid_stat *stat)
{
    struct schedstat waits = read_waits(entry->pid, stat);
    uint64_t last_ticks = scan->table->scan_ticks;
    bool is_new_to_us = entry->cpu_ns == 0;
    if (is_new_to_us && (last_ticks == 0 || stat->start_ticks < last_ticks)) {
        entry->cpu_ns = cpu_ns;
        entry->run_queue_ns = waits.run_queue_ns;
    }
    add_usage(entry, cpu_ns, waits);
    entry->usage.memory_bytes = (double)stat->resident_bytes;

    pid_name_read(entry->pid, entry->name);
    const struct cgroup_entry *group = cgroup_table_find_process(scan->cgroups, entry->pid);
    if (group) {
        free(entry->cgroup);
        entry->cgroup = must(strdup(group->path));
    }
}

static void scan_process(void *context, pid_t pid)
{
    struct process_scan *scan = context;
    struct process_list *live = &scan->table->live;
    struct process_entry *old = take_old_entry(scan, pid);
    struct pid_stat stat;
    uint64_t cpu_ns;
    bool exists = pid_cpu_time(pid, &cpu_ns);

    /* Most processes have not run since, and then none of their files need be read. */
    if (exists && old && old->cpu_ns == cpu_ns) {
        old->recent_cpu_s = 0;
        add_if_known(&old->usage.cpu_s, 0);
        add_if_known(&old->usage.wait_s, old->run_queue_ns > 0 ? 0 : NAN);
        *PUSH(live->entries, live->count) = *old;
        return;
    }
    /* Anyone may read a CPU clock, so it is this file that decides what hidepid hides. */
    bool is_visible = exists && pid_stat_read(pid, &stat);
    if (old && !(is_visible && old->start_ticks == stat.start_ticks)) {
        retire(scan->table, old);
        old = NULL;
    }
    if (!is_visible)
        return;

    struct process_entry *entry = PUSH(live->entries, live->count);
    *entry =
        old ? *old
            : (struct process_entry){pid, .usage = UNKNOWN_USAGE, .start_ticks = stat.start_ticks};
    update_entry(scan, entry, cpu_ns, &stat);
}

void process_usage_scan(struct process_usage *table, const struct cgroup_table *cgroups)
{
    uint64_t now_ticks = (uint64_t)(clock_ns(CLOCK_BOOTTIME) / (SECOND / sysconf(_SC_CLK_TCK)));
    struct process_scan scan = {table, cgroups, table->live};
    table->live = (struct process_list){0};
    pid_for_each_process(scan_process, &scan);
    while (scan.old_index < scan.old.count)
        retire(table, &scan.old.entries[scan.old_index++]);
    free(scan.old.entries);
    table->scan_ticks = now_ticks;
}

static void free_list(struct process_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->entries[i].cgroup);
    free(list->entries);
    *list = (struct process_list){0};
}

void process_usage_restart(struct process_usage *table)
{
    free_list(&table->ended);
    for (size_t i = 0; i < table->live.count; i++) {
        /* The memory of a process that does not run is not read again. */
        struct resource_usage *usage = &table->live.entries[i].usage;
        double memory_bytes = usage->memory_bytes;
        *usage = UNKNOWN_USAGE;
        usage->memory_bytes = memory_bytes;
    }
}

void process_usage_free(struct process_usage *table)
{
    free_list(&table->live);
    free_list(&table->ended);
}
