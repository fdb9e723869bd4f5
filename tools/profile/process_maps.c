#include "profile/process_maps.h"

#include "base/file.h"
#include "base/text.h"
#include "util/alloc.h"

#include <glob.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int by_pid(const void *left, const void *right)
{
    return ((const struct process_map *)left)->pid - ((const struct process_map *)right)->pid;
}

static void process_free(void *process)
{
    free(((struct process_map *)process)->mappings);
    free(process);
}

static struct process_map *find(struct process_maps *processes, pid_t pid)
{
    struct process_map **found =
        tfind(&(struct process_map){.pid = pid}, &processes->by_pid, by_pid);
    return found ? *found : NULL;
}

static void forget(struct process_maps *processes, struct process_map *process)
{
    tdelete(process, &processes->by_pid, by_pid);
    process_free(process);
}

static struct process_map *add(struct process_maps *processes, pid_t pid)
{
    struct process_map *process = find(processes, pid);
    if (process)
        forget(processes, process);
    process = must(calloc(1, sizeof *process));
    process->pid = pid;
    must(tsearch(process, &processes->by_pid, by_pid));
    return process;
}

static void add_mapping(struct process_maps *processes, struct process_map *process,
                        struct mmap_event map, const char *path)
{
    struct mapping added = {map.start, map.start + map.size, map.offset,
                            object_cache_add(&processes->objects, path, map.inode, map.generation)};
    size_t kept = 0;
    for (size_t i = 0; i < process->mapping_count; i++)
        if (process->mappings[i].start < added.start || process->mappings[i].end > added.end)
            process->mappings[kept++] = process->mappings[i];
    process->mapping_count = kept;
    *PUSH(process->mappings, process->mapping_count) = added;
}

/* START-END PERMISSIONS OFFSET DEVICE INODE PATH */
static void read_mapping(struct process_maps *processes, struct process_map *process, char *line)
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
    add_mapping(processes, process, map, text_trim(line));
}

/* A main thread that has exited lists no maps, but the others still do. */
static void read_mappings(struct process_maps *processes, struct process_map *process)
{
    char pattern[64], *line = NULL;
    size_t size = 0;
    glob_t threads = {0};
    text_format(pattern, sizeof pattern, "/proc/%d/task/*/maps", process->pid);
    glob(pattern, GLOB_NOSORT, NULL, &threads);
    for (size_t i = 0; process->mapping_count == 0 && i < threads.gl_pathc; i++) {
        FILE *maps = fopen(threads.gl_pathv[i], "re");
        while (maps && getline(&line, &size, maps) > 0)
            read_mapping(processes, process, line);
        if (maps)
            fclose(maps);
    }
    globfree(&threads);
    free(line);
}

struct process_map *process_maps_get(struct process_maps *processes, pid_t pid)
{
    struct process_map *process = find(processes, pid);
    if (process)
        return process;

    char path[64], name[64];
    process = add(processes, pid);
    text_format(path, sizeof path, "/proc/%d/comm", pid);
    bool is_named = path_read_text(path, name, sizeof name) > 0;
    process->name =
        call_tree_label(processes->objects.calls, is_named ? text_trim(name) : "[unknown]");
    read_mappings(processes, process);
    return process;
}

static void apply_fork(struct process_maps *processes, pid_t pid, pid_t parent_pid)
{
    struct process_map *parent = process_maps_get(processes, parent_pid), *child = parent;
    if (pid != parent_pid) {
        child = add(processes, pid);
        child->name = parent->name;
        for (size_t i = 0; i < parent->mapping_count; i++)
            *PUSH(child->mappings, child->mapping_count) = parent->mappings[i];
    }
    child->threads++;
}

void process_maps_update(struct process_maps *processes, const struct perf_record *record)
{
    if (record->kind == RECORD_FORK) {
        apply_fork(processes, record->pid, record->parent);
        return;
    }
    struct process_map *process = process_maps_get(processes, record->pid);
    if (record->kind == RECORD_MAP) {
        add_mapping(processes, process, record->map, record->bytes);
    } else if (record->kind == RECORD_EXEC) {
        process->name = call_tree_label(processes->objects.calls, record->bytes);
        process->mapping_count = 0;
        process->threads = 1;
    } else if (process->threads-- <= 1) {
        forget(processes, process);
    }
}

const struct mapping *process_mapping(const struct process_map *process, uint64_t address)
{
    for (size_t i = process->mapping_count; i-- > 0;)
        if (address >= process->mappings[i].start && address < process->mappings[i].end)
            return &process->mappings[i];
    return NULL;
}

void process_maps_free(struct process_maps *processes)
{
    tdestroy(processes->by_pid, process_free);
    object_cache_free(&processes->objects);
}
