#include "attribution/cgroup_table.h"

#include "attribution/cgroup_owner.h"
#include "base/text.h"
#include "machine/cgroup.h"
#include "util/alloc.h"

#include <stdlib.h>
#include <string.h>

/* A cgroup that has not run may still have lost memory, or have waited all along. */
enum { SCANS_PER_FULL_READ = 4 };

struct cgroup_scan {
    struct cgroup_table *table;
    double capacity_s;
    bool last_was_complete;      /* so a cgroup that is new to us was created since */
    struct cgroup_entry **found; /* breadth first, so that a limit cuts off the deepest */
    size_t found_count;

    /* The directory that is being listed. */
    struct cgroup_entry *parent;
    enum cgroup_hierarchy hierarchy;
};

static int compare_path_to_entry(const void *path, const void *entry)
{
    return strcmp(path, (*(struct cgroup_entry *const *)entry)->path);
}

static int compare_paths(const void *a, const void *b)
{
    return compare_path_to_entry((*(struct cgroup_entry *const *)a)->path, b);
}

static struct cgroup_entry *find(const struct cgroup_table *table, const char *path)
{
    struct cgroup_entry **place = table->sorted_count == 0
                                      ? NULL
                                      : bsearch(path, table->entries, table->sorted_count,
                                                sizeof *table->entries, compare_path_to_entry);
    return place ? *place : NULL;
}

static void sort_entries(struct cgroup_table *table)
{
    if (table->sorted_count < table->count)
        qsort(table->entries, table->count, sizeof *table->entries, compare_paths);
    table->sorted_count = table->count;
}

static struct cgroup_entry *add_entry(struct cgroup_table *table, const char *path)
{
    struct cgroup_owner owner;
    cgroup_owner_of(path, &owner);
    size_t size = strlen(path) + 1;
    struct cgroup_entry *entry = must(calloc(1, sizeof *entry + size));
    entry->usage = UNKNOWN_USAGE;
    entry->is_whole = owner.kind == OWNER_CONTAINER || owner.kind == OWNER_JOB;
    memcpy(entry->path, path, size);
    return *PUSH(table->entries, table->count) = entry;
}

/* Unlike fmax(), it keeps an unknown value unknown. */
static double at_least_zero(double value)
{
    return value < 0 ? 0 : value;
}

static double rise_of(double before, double now)
{
    return at_least_zero(now - (isnan(before) ? now : before));
}

/* The counters from which this scan counts. Those of a new cgroup started at zero, unless it may
 * be older than it seems: it was beyond the limit, has been renamed, or is what is left in version
 * 1 of a cgroup that is being removed. */
static struct cgroup_counters baseline(const struct cgroup_scan *scan,
                                       const struct cgroup_entry *entry, uint64_t inode,
                                       const struct cgroup_counters *now)
{
    if (entry->inode == inode && !(now->cpu_s < entry->counters.cpu_s))
        return entry->counters;
    bool was_listed = entry->scan_number + 1 == scan->table->scan_number;
    bool is_new = was_listed ? scan->hierarchy <= entry->hierarchy : scan->last_was_complete;
    return is_new && scan->table->scan_number > 1 && now->cpu_s <= 2 * scan->capacity_s
               ? (struct cgroup_counters){0}
               : *now;
}

static void take_counters(const struct cgroup_scan *scan, struct cgroup_entry *entry,
                          uint64_t inode, const struct cgroup_counters *now)
{
    struct cgroup_counters before = baseline(scan, entry, inode, now);
    struct resource_usage *usage = &entry->usage;
    entry->recent_cpu_s = rise_of(before.cpu_s, now->cpu_s);
    entry->recent_wait_s = rise_of(before.wait_s, now->wait_s);
    add_if_known(&usage->throttled_s, rise_of(before.throttled_s, now->throttled_s));
    add_if_known(&usage->quota_periods, rise_of(before.quota_periods, now->quota_periods));
    add_if_known(&usage->throttled_periods,
                 rise_of(before.throttled_periods, now->throttled_periods));
    usage->memory_bytes = now->memory_bytes;
    entry->counters = *now;
    entry->inode = inode;
}

static void subtract_from_parent(const struct cgroup_entry *child)
{
    struct cgroup_entry *parent = child->parent;
    if (parent->hierarchy == child->hierarchy)
        parent->recent_cpu_s -= child->recent_cpu_s;
    parent->recent_wait_s -= fmax(child->recent_wait_s, 0);
    parent->usage.memory_bytes -= fmax(child->usage.memory_bytes, 0);
}

static void visit(struct cgroup_scan *scan, const char *path)
{
    struct cgroup_table *table = scan->table;
    struct cgroup_entry *entry = find(table, path);
    struct cgroup_directory directory;
    bool is_live = entry && !entry->ended_ns;
    if (!is_live && table->live_count >= table->limits.count) {
        table->unlisted_count++;
        return;
    }
    bool is_found = entry && entry->scan_number == table->scan_number;
    if ((is_found && entry->is_whole) ||
        !cgroup_read_directory(&table->mounts, scan->hierarchy, path, &directory))
        return;

    if (!is_found) {
        bool may_skip = is_live && entry->inode == directory.inode &&
                        table->scan_number % SCANS_PER_FULL_READ != 0;
        struct cgroup_counters now = cgroup_read_counters(&table->mounts, scan->hierarchy, path,
                                                          may_skip ? &entry->counters : NULL);
        if (isnan(now.cpu_s) && scan->parent) /* before Linux 5.8, the root has no cpu.stat */
            return;
        entry = entry ? entry : add_entry(table, path);
        take_counters(scan, entry, directory.inode, &now);
        entry->scan_number = table->scan_number;
        entry->hierarchy = scan->hierarchy;
        entry->parent = scan->parent;
        entry->ended_ns = 0;
        memset(entry->has_children, 0, sizeof entry->has_children);
        if (entry->parent)
            subtract_from_parent(entry);
        table->live_count += !is_live;
        *PUSH(scan->found, scan->found_count) = entry;
    }
    entry->has_children[scan->hierarchy] = directory.has_children && !entry->is_whole;
}

static void visit_child(void *context, const char *name)
{
    struct cgroup_scan *scan = context;
    const char *parent = scan->parent->path;
    char path[PATH_SIZE];
    if (text_format(path, sizeof path, "%s/%s", parent[1] ? parent : "", name))
        visit(scan, path);
    else
        scan->table->unlisted_count++;
}

/* One level at a time, and version 2 first: where both have a path, it is one cgroup. */
static void find_cgroups(struct cgroup_scan *scan)
{
    struct cgroup_table *table = scan->table;
    for (scan->hierarchy = UNIFIED; scan->hierarchy <= V1_CPUACCT; scan->hierarchy++) {
        visit(scan, "/");
        sort_entries(table);
    }
    for (size_t start = 0, end; start < (end = scan->found_count); start = end) {
        for (scan->hierarchy = UNIFIED; scan->hierarchy <= V1_CPUACCT; scan->hierarchy++) {
            for (size_t i = start; i < end; i++) {
                scan->parent = scan->found[i];
                if (scan->parent->has_children[scan->hierarchy])
                    cgroup_for_each_child(&table->mounts, scan->hierarchy, scan->parent->path,
                                          visit_child, scan);
            }
            sort_entries(table);
        }
    }
}

/* The nearest listed cgroup that holds the process, in the hierarchy of `controller`. */
static struct cgroup_entry *find_process(const struct cgroup_table *table, pid_t pid,
                                         const char *controller)
{
    struct cgroup group;
    if (pid <= 0 || cgroup_of_process(pid, controller, &group) < 0)
        return NULL;
    do {
        struct cgroup_entry *entry = find(table, cgroup_path(&group));
        if (entry && entry->scan_number == table->scan_number &&
            (group.is_v1 || entry->hierarchy == UNIFIED))
            return entry;
    } while (cgroup_move_to_parent(&group));
    return NULL;
}

const struct cgroup_entry *cgroup_table_find_process(const struct cgroup_table *table, pid_t pid)
{
    const struct cgroup_entry *entry =
        table->mounts.fds[V1_CPUACCT] < 0 ? NULL : find_process(table, pid, "cpuacct");
    return entry && entry->hierarchy == V1_CPUACCT ? entry : find_process(table, pid, NULL);
}

/* On a hybrid machine, Slurm and older container runtimes create cgroups only in version 1.
 * Version 2 counts the same time again, in the cgroup where it has those processes. */
static void subtract_from_host(const struct cgroup_table *table, struct cgroup_entry *entry)
{
    struct cgroup_entry *ancestor = entry->parent;
    while (ancestor && ancestor->hierarchy != UNIFIED)
        ancestor = ancestor->parent;
    if (!ancestor || !(entry->recent_cpu_s > 0))
        return;

    pid_t pid = cgroup_any_process(&table->mounts, V1_CPUACCT, entry->path, entry->is_whole);
    struct cgroup_entry *host = find_process(table, pid, NULL);
    /* Ancestors have no processes to ask, but get the last moments of the children that end. */
    for (struct cgroup_entry *at = entry; host && at != ancestor; at = at->parent)
        at->host = host;
    (entry->host ? entry->host : ancestor)->recent_cpu_s -= entry->recent_cpu_s;
}

/* A parent is read a moment before its children, so their sum may be ahead of it. The excess is
 * taken from its next interval; more than a tenth of the CPUs' time is no such error. */
static void add_own_usage(const struct cgroup_scan *scan, struct cgroup_entry *entry)
{
    double own_s = entry->recent_cpu_s - entry->excess_cpu_s;
    entry->excess_cpu_s = fmin(fmax(-own_s, 0), scan->capacity_s / 10);
    entry->recent_cpu_s = at_least_zero(own_s);
    add_if_known(&entry->usage.cpu_s, entry->recent_cpu_s);
    add_if_known(&entry->usage.wait_s, at_least_zero(entry->recent_wait_s));
    entry->usage.memory_bytes = at_least_zero(entry->usage.memory_bytes);
}

static void mark_ended(struct cgroup_table *table, int64_t now_ns)
{
    for (size_t i = 0; i < table->count; i++) {
        struct cgroup_entry *entry = table->entries[i];
        if (entry->host && entry->host->scan_number != table->scan_number)
            entry->host = NULL;
        if (entry->scan_number != table->scan_number && !entry->ended_ns) {
            entry->ended_ns = now_ns;
            entry->recent_cpu_s = 0;
            entry->usage.memory_bytes = NAN;
            table->live_count--;
        }
    }
}

static int compare_times(const void *a, const void *b)
{
    int64_t left = *(const int64_t *)a, right = *(const int64_t *)b;
    return (left > right) - (left < right);
}

/* The cgroups that ended at or before this time must go, to keep within both limits. */
static int64_t expiry_time(const struct cgroup_table *table, int64_t now_ns)
{
    int64_t expiry_ns = now_ns - table->limits.ended_ns;
    size_t ended_count = table->count - table->live_count;
    if (ended_count <= table->limits.count)
        return expiry_ns;

    int64_t *times = must(calloc(ended_count, sizeof *times)), *next = times;
    for (size_t i = 0; i < table->count; i++)
        if (table->entries[i]->ended_ns)
            *next++ = table->entries[i]->ended_ns;
    qsort(times, ended_count, sizeof *times, compare_times);
    int64_t newest_extra_ns = times[ended_count - table->limits.count - 1];
    free(times);
    return newest_extra_ns > expiry_ns ? newest_extra_ns : expiry_ns;
}

static void drop_ended(struct cgroup_table *table, int64_t expiry_ns)
{
    size_t kept = 0;
    for (size_t i = 0; i < table->count; i++) {
        struct cgroup_entry *entry = table->entries[i];
        if (!entry->ended_ns || entry->ended_ns > expiry_ns) {
            table->entries[kept++] = entry;
        } else {
            add_if_known(&table->dropped_energy_j, entry->usage.energy_j);
            free(entry);
        }
    }
    table->count = table->sorted_count = kept;
}

void cgroup_table_scan(struct cgroup_table *table, int64_t now_ns, double capacity_s)
{
    struct cgroup_scan scan = {table, capacity_s, .last_was_complete = table->unlisted_count == 0};
    table->scan_number++;
    table->unlisted_count = 0;
    find_cgroups(&scan);
    mark_ended(table, now_ns);

    for (size_t i = scan.found_count; i-- > 0;) {
        if (scan.found[i]->hierarchy == V1_CPUACCT) {
            add_own_usage(&scan, scan.found[i]);
            subtract_from_host(table, scan.found[i]);
        }
    }
    for (size_t i = 0; i < scan.found_count; i++)
        if (scan.found[i]->hierarchy == UNIFIED)
            add_own_usage(&scan, scan.found[i]);
    free(scan.found);
    drop_ended(table, expiry_time(table, now_ns));
}

void cgroup_table_restart(struct cgroup_table *table)
{
    drop_ended(table, INT64_MAX);
    table->dropped_energy_j = 0;
    for (size_t i = 0; i < table->count; i++)
        table->entries[i]->usage = UNKNOWN_USAGE;
}

int cgroup_table_open(struct cgroup_table *table, struct cgroup_limits limits)
{
    *table = (struct cgroup_table){.limits = limits};
    return cgroup_mounts_open(&table->mounts);
}

void cgroup_table_close(struct cgroup_table *table)
{
    for (size_t i = 0; i < table->count; i++)
        free(table->entries[i]);
    free(table->entries);
    cgroup_mounts_close(&table->mounts);
}
