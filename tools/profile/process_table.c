#include "profile/process_table.h"

#include "base/text.h"
#include "util/alloc.h"

#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_ANCESTORS = 16 };

/* Mappings ------------------------------------------------------------------------------------ */

/* The index of the first mapping that ends after the address. */
static size_t mapping_index(const struct profiled_process *process, uint64_t address)
{
    size_t low = 0, high = process->mapping_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (process->mappings[middle].end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const struct mapping *process_mapping(const struct profiled_process *process, uint64_t address)
{
    size_t i = mapping_index(process, address);
    bool contains = i < process->mapping_count && process->mappings[i].start <= address;
    return contains ? &process->mappings[i] : NULL;
}

/* Replaces whatever it overlaps. */
static void insert_mapping(struct profiled_process *process, struct mapping added)
{
    size_t first = mapping_index(process, added.start), end = mapping_index(process, added.end);
    size_t old_count = process->mapping_count, count = 0;
    struct mapping parts[3];
    if (first < old_count && process->mappings[first].start < added.start) {
        parts[count] = process->mappings[first];
        parts[count++].end = added.start;
    }
    parts[count++] = added;
    if (end < old_count && process->mappings[end].start < added.end) {
        struct mapping cut = process->mappings[end++];
        parts[count++] =
            (struct mapping){added.end, cut.end, cut.offset + added.end - cut.start, cut.object};
    }

    size_t new_count = first + count + old_count - end;
    while (process->mapping_count < new_count)
        PUSH(process->mappings, process->mapping_count);
    memmove(process->mappings + first + count, process->mappings + end,
            (old_count - end) * sizeof added);
    memcpy(process->mappings + first, parts, count * sizeof added);
    process->mapping_count = new_count;
}

static bool is_anonymous(const char *path)
{
    static const char *const names[] = {"",          "//anon",     "[[]anon*",        "[[]heap]",
                                        "[[]stack*", "/dev/zero*", "/anon_hugepage*", "/memfd:*",
                                        "/SYSV*",    NULL};
    return matches_globs(names, path);
}

static void add_mapping(struct process_table *table, struct profiled_process *process,
                        struct mmap_event map, const char *path)
{
    uint32_t object = is_anonymous(path)
                          ? NONE
                          : object_cache_add(&table->objects, path, map.inode, map.generation);
    if (map.start + map.size > map.start)
        insert_mapping(process,
                       (struct mapping){map.start, map.start + map.size, map.offset, object});
}

/* START-END PERMISSIONS OFFSET DEVICE INODE PATH */
static void read_mapping(struct process_table *table, struct profiled_process *process, char *line)
{
    char *fields[5];
    for (size_t i = 0; i < LENGTH(fields); i++)
        fields[i] = strsep(&line, " ");
    if (!line || !strchr(fields[1], 'x'))
        return;

    char *dash;
    struct mmap_event map = {.start = strtoull(fields[0], &dash, 16),
                             .offset = strtoull(fields[2], NULL, 16),
                             .inode = strtoull(fields[4], NULL, 10)};
    map.size = strtoull(dash + 1, NULL, 16) - map.start;
    add_mapping(table, process, map, text_trim(line));
}

/* Reads the maps of any thread, since a main thread that has exited lists none. */
static void read_mappings(struct process_table *table, struct profiled_process *process, pid_t tid)
{
    char path[64], *line = NULL;
    size_t size = 0;
    text_format(path, sizeof path, "/proc/%d/task/%d/maps", process->pid, tid);
    FILE *maps = fopen(path, "re");
    while (maps && getline(&line, &size, maps) > 0)
        read_mapping(table, process, line);
    if (maps)
        fclose(maps);
    free(line);
}

/* Processes and threads ----------------------------------------------------------------------- */

static int by_tid(const void *left, const void *right)
{
    return *(const pid_t *)left - *(const pid_t *)right;
}

struct profiled_thread *process_table_find(const struct process_table *table, pid_t tid)
{
    struct profiled_thread **found = tfind(&tid, &table->by_tid, by_tid);
    return found ? *found : NULL;
}

static void thread_free(void *argument)
{
    struct profiled_thread *thread = argument;
    if (--thread->process->thread_count == 0) {
        free(thread->process->mappings);
        free(thread->process);
    }
    free(thread);
}

static void release_jit_map(struct process_table *table, struct profiled_process *process)
{
    if (process->jit_map != NONE)
        jit_code_release(table->jit, process->jit_map);
    process->jit_map = process->inherited_jit_map = NONE;
}

static void remove_thread(struct process_table *table, struct profiled_thread *thread)
{
    if (thread->process->thread_count == 1)
        release_jit_map(table, thread->process);
    tdelete(thread, &table->by_tid, by_tid);
    thread_free(thread);
}

static struct profiled_thread *add_thread(struct process_table *table,
                                          struct profiled_process *process, pid_t tid,
                                          const char *name)
{
    struct profiled_thread *thread = must(malloc(sizeof *thread)), *earlier;
    *thread = (struct profiled_thread){tid, .process = process, .tally = NONE, .team = NONE};
    text_copy(thread->name, sizeof thread->name, name);
    process->thread_count++;
    if ((earlier = process_table_find(table, tid)))
        remove_thread(table, earlier);
    must(tsearch(thread, &table->by_tid, by_tid));
    return thread;
}

static struct profiled_process *new_process(struct process_table *table, pid_t pid)
{
    struct profiled_process *process = must(malloc(sizeof *process));
    *process = (struct profiled_process){pid, .jit_map = NONE, .inherited_jit_map = NONE};
    table->process_count++;
    return process;
}

static struct profiled_thread *read_thread(struct process_table *table,
                                           struct profiled_process *process, pid_t tid)
{
    char name[PID_NAME_SIZE];
    if (process->mapping_count == 0)
        read_mappings(table, process, tid);
    return add_thread(table, process, tid, pid_name_read(tid, name) ? name : "[unknown]");
}

struct profiled_thread *process_table_get(struct process_table *table, pid_t pid, pid_t tid)
{
    struct profiled_thread *thread = process_table_find(table, tid);
    if (thread && thread->process->pid == pid)
        return thread;
    if (tid != pid)
        return read_thread(table, process_table_get(table, pid, pid)->process, tid);

    thread = read_thread(table, new_process(table, pid), pid);
    thread->process->name = call_tree_label(table->objects.calls, thread->name);
    return thread;
}

static void apply_fork(struct process_table *table, const struct perf_record *record)
{
    struct profiled_thread *creator =
        process_table_get(table, record->parent.pid, record->parent.tid);
    struct profiled_process *parent = creator->process, *process = parent;
    if (record->pid != parent->pid) {
        process = new_process(table, record->pid);
        process->parent = parent->pid;
        process->start_ns = record->time_ns;
        process->name = parent->name;
        process->inherited_jit_map =
            parent->jit_map != NONE ? parent->jit_map : parent->inherited_jit_map;
        for (size_t i = 0; i < parent->mapping_count; i++)
            *PUSH(process->mappings, process->mapping_count) = parent->mappings[i];
    }
    add_thread(table, process, record->tid, creator->name)->creator =
        process == parent ? record->parent.tid : 0;
}

static void apply_exec(struct process_table *table, struct profiled_thread *thread)
{
    thread->process->name = call_tree_label(table->objects.calls, thread->name);
    thread->process->mapping_count = 0;
    release_jit_map(table, thread->process);
    thread->exit_ns = 0; /* another thread takes over the main thread's id */
    thread->tally = thread->team = NONE;
}

void process_table_update(struct process_table *table, const struct perf_record *record)
{
    if (record->kind == RECORD_FORK) {
        apply_fork(table, record);
        return;
    }
    struct profiled_thread *thread = process_table_get(table, record->pid, record->tid);
    if (record->kind == RECORD_MAP) {
        add_mapping(table, thread->process, record->map, record->bytes);
    } else if (record->kind == RECORD_EXIT) {
        thread->exit_ns = record->time_ns;
        *PUSH(table->exited, table->exited_count) = thread->tid;
    } else {
        text_copy(thread->name, sizeof thread->name, record->bytes);
        if (record->kind == RECORD_EXEC)
            apply_exec(table, thread);
    }
}

void process_table_expire(struct process_table *table, int64_t time_ns)
{
    size_t kept = 0;
    for (size_t i = 0; i < table->exited_count; i++) {
        struct profiled_thread *thread = process_table_find(table, table->exited[i]);
        if (!thread || !thread->exit_ns)
            continue;
        bool has_others = thread->tid == thread->process->pid && thread->process->thread_count > 1;
        if (thread->exit_ns >= time_ns || has_others)
            table->exited[kept++] = thread->tid;
        else
            remove_thread(table, thread);
    }
    table->exited_count = kept;
}

pid_t process_or_ancestor(const struct process_table *table, const struct profiled_process *process)
{
    for (int i = 0; process && i < MAX_ANCESTORS; i++) {
        char root[64];
        text_format(root, sizeof root, "/proc/%d/root", process->pid);
        if (access(root, F_OK) == 0)
            return process->pid;
        const struct profiled_thread *parent = process_table_find(table, process->parent);
        process = parent ? parent->process : NULL;
    }
    return getpid();
}

uint32_t process_jit_map(struct process_table *table, struct profiled_process *process)
{
    if (process->jit_map != NONE)
        return process->jit_map;
    struct jit_process described = {process->pid, process_or_ancestor(table, process),
                                    process->start_ns, process->inherited_jit_map};
    for (size_t i = 0; i < process->mapping_count && !described.runtime; i++)
        if (process->mappings[i].object != NONE)
            described.runtime =
                jit_runtime_of(object_cache_path(&table->objects, process->mappings[i].object));
    return process->jit_map = jit_code_add_process(table->jit, &described);
}

void process_table_free(struct process_table *table)
{
    tdestroy(table->by_tid, thread_free);
    free(table->exited);
    object_cache_free(&table->objects);
}
