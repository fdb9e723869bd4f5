#include "profile/jit_code.h"

#include "base/clock.h"
#include "base/text.h"
#include "profile/jit_map_file.h"
#include "symbols/perf_map.h"
#include "util/alloc.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_FILE_WARNINGS = 3, MAX_FORK_DEPTH = 8 };

/* For the maps of all processes together. Once it is reached, no more lines are read. */
#define MAX_TOTAL_MEMORY ((size_t)4 * MAX_PERF_MAP_MEMORY)

struct process_jit_map {
    struct jit_process process;
    struct jit_map_file file;
    struct perf_map symbols;
    uint64_t round; /* in which it was last read */
    uint32_t first_unnamed;
    bool is_released, is_too_large, has_names;
};

struct jit_address {
    uint64_t address, frames; /* the second counts its uses as a placeholder */
    uint32_t map, next_unnamed;
    uint32_t location; /* NONE while it has no name */
};

enum jit_runtime jit_runtime_of(const char *path)
{
    static const char *const files[JIT_RUNTIMES][5] = {
        [RUNTIME_NODE] = {"node", "nodejs", "libnode.so*"},
        [RUNTIME_JVM] = {"libjvm.so"},
        [RUNTIME_PYTHON] = {"*python3.1[2-9]*", "*python3.[2-9][0-9]*"},
    };
    for (enum jit_runtime runtime = RUNTIME_NODE; runtime < JIT_RUNTIMES; runtime++)
        if (matches_globs(files[runtime], basename(path)))
            return runtime;
    return RUNTIME_OTHER;
}

const char *jit_runtime_remedy(enum jit_runtime runtime)
{
    static const char *const remedies[JIT_RUNTIMES] = {
        [RUNTIME_OTHER] = "make its runtime write a perf map, /tmp/perf-PID.map",
        [RUNTIME_NODE] = "run: prony profile -- node --perf-basic-prof "
                         "--interpreted-frames-native-stack SCRIPT",
        [RUNTIME_JVM] = "run: prony profile -- java -XX:+PreserveFramePointer "
                        "-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit CLASS (for a JVM "
                        "that is already running, first run: jcmd PID Compiler.perfmap)",
        [RUNTIME_PYTHON] = "run: prony profile -- python3 -X perf SCRIPT",
    };
    return remedies[runtime];
}

void jit_code_open(struct jit_code *jit, struct call_tree *calls)
{
    *jit =
        (struct jit_code){calls, call_tree_placeholder(calls, "jit"), monotonic_ns(), .round = 1};
}

void jit_code_close(struct jit_code *jit)
{
    for (size_t i = 0; i < jit->map_count; i++) {
        jit_map_file_close(&jit->maps[i].file);
        free(jit->maps[i].file.refusal);
        perf_map_free(&jit->maps[i].symbols);
    }
    free(jit->maps);
    free(jit->addresses);
    hash_index_free(&jit->by_address);
}

uint32_t jit_code_add_process(struct jit_code *jit, const struct jit_process *process)
{
    struct process_jit_map *map = PUSH(jit->maps, jit->map_count);
    *map = (struct process_jit_map){*process, .first_unnamed = NONE};
    jit_map_file_locate(&map->file, process->pid, process->living,
                        process->start_ns ? process->start_ns : jit->start_ns);
    return (uint32_t)jit->map_count - 1;
}

void jit_code_begin_round(struct jit_code *jit)
{
    jit->round++;
}

static uint32_t named_location(struct jit_code *jit, uint32_t map, uint64_t address)
{
    for (int i = 0; map != NONE && i < MAX_FORK_DEPTH; i++) {
        const char *name = perf_map_find(&jit->maps[map].symbols, address);
        if (name)
            return call_tree_location(
                jit->calls, call_tree_function(jit->calls, name, JIT_OBJECT, NULL), 0, NONE);
        map = jit->maps[map].process.parent_map;
    }
    return NONE;
}

static void name_placeholders(struct jit_code *jit, uint32_t number)
{
    for (uint32_t *link = &jit->maps[number].first_unnamed; *link != NONE;) {
        struct jit_address *entry = &jit->addresses[*link];
        if ((entry->location = named_location(jit, number, entry->address)) != NONE)
            *link = entry->next_unnamed;
        else
            link = &entry->next_unnamed;
    }
}

static bool has_memory_left(const struct jit_code *jit)
{
    size_t memory = 0;
    for (size_t i = 0; i < jit->map_count; i++)
        memory += jit->maps[i].symbols.memory;
    return memory < MAX_TOTAL_MEMORY;
}

static void read_map(struct jit_code *jit, uint32_t number, bool is_final)
{
    struct process_jit_map *map = &jit->maps[number];
    map->round = jit->round;
    int fd = jit_map_file_open(&map->file);
    if (fd < 0)
        return;
    bool has_room = has_memory_left(jit);
    if (has_room && perf_map_read(&map->symbols, fd, is_final))
        name_placeholders(jit, number);
    map->is_too_large = !has_room || map->symbols.is_too_large;
    map->has_names |= map->symbols.by_address != NULL;
    close(fd);
}

uint32_t jit_code_location(struct jit_code *jit, uint32_t number, uint64_t address)
{
    struct process_jit_map *map = &jit->maps[number];
    if (map->round != jit->round)
        read_map(jit, number, false);
    uint32_t location = named_location(jit, number, address);
    if (location != NONE)
        return location;

    uint32_t *index = hash_index_at(&jit->by_address, number, address);
    if (*index == NONE) {
        *PUSH(jit->addresses, jit->address_count) =
            (struct jit_address){address, 0, number, map->first_unnamed, NONE};
        *index = map->first_unnamed = (uint32_t)jit->address_count - 1;
    }
    jit->addresses[*index].frames++;
    return call_tree_location(jit->calls, jit->placeholder, *index, NONE);
}

uint32_t jit_code_resolve(struct jit_code *jit, uint32_t placeholder)
{
    uint32_t location = jit->addresses[jit->calls->locations[placeholder].line].location;
    if (location != NONE)
        return location;
    uint32_t unnamed = call_tree_function(jit->calls, UNNAMED_JIT, "//anon", NULL);
    return call_tree_location(jit->calls, unnamed, 0, NONE);
}

void jit_code_release(struct jit_code *jit, uint32_t number)
{
    struct process_jit_map *map = &jit->maps[number];
    if (!map->is_released && map->first_unnamed != NONE)
        read_map(jit, number, true);
    map->is_released = true;
    jit_map_file_close(&map->file);
    perf_map_free(&map->symbols);
}

void jit_code_finish(struct jit_code *jit)
{
    for (size_t i = jit->map_count; i-- > 0;) /* a child may need its parent's */
        jit_code_release(jit, (uint32_t)i);
}

static uint64_t count_unnamed(const struct jit_code *jit, const struct process_jit_map *map)
{
    uint64_t frames = 0;
    for (uint32_t i = map->first_unnamed; i != NONE; i = jit->addresses[i].next_unnamed)
        frames += jit->addresses[i].frames;
    return frames;
}

static bool explain_file(const struct process_jit_map *map, uint64_t unnamed, json_t *warnings)
{
    if (map->is_too_large)
        json_append_printf(warnings,
                           "/tmp/%s was read only in part, since the limits are %d MiB for the "
                           "file and %d MiB for its names",
                           map->file.name, MAX_PERF_MAP_FILE_SIZE >> 20, MAX_PERF_MAP_MEMORY >> 20);
    else if (unnamed > 0)
        json_append_printf(warnings, "/tmp/%s was ignored, since %s", map->file.name,
                           map->file.refusal);
    return map->is_too_large || unnamed > 0;
}

void jit_code_add_warnings(const struct jit_code *jit, uint64_t notable, json_t *warnings)
{
    uint64_t without_map[JIT_RUNTIMES] = {0}, not_in_map = 0;
    size_t explained = 0;
    for (size_t i = 0; i < jit->map_count; i++) {
        const struct process_jit_map *map = &jit->maps[i];
        uint64_t unnamed = count_unnamed(jit, map);
        if (map->file.refusal || map->is_too_large)
            explained += explained < MAX_FILE_WARNINGS && explain_file(map, unnamed, warnings);
        else if (map->has_names)
            not_in_map += unnamed;
        else
            without_map[map->process.runtime] += unnamed;
    }
    for (enum jit_runtime runtime = 0; runtime < JIT_RUNTIMES; runtime++)
        if (without_map[runtime] > notable)
            json_append_printf(warnings, "to name " UNNAMED_JIT ", %s",
                               jit_runtime_remedy(runtime));
    if (not_in_map > notable)
        json_append_printf(warnings, "some generated code is missing from its perf map; a JVM "
                                     "lists only the code that it has when it writes the map, so "
                                     "run jcmd shortly before the profile ends");
}
