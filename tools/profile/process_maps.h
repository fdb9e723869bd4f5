/* The executable memory mappings of each profiled process. */
#pragma once

#include "profile/perf_record.h"
#include "symbols/dw_object.h"

struct mapping {
    uint64_t start, end, offset;
    uint32_t object;
};

struct process_map {
    pid_t pid;
    size_t threads;
    uint32_t name;            /* an index into the call tree's locations */
    struct mapping *mappings; /* where they overlap, the later one wins */
    size_t mapping_count;
};

/* Set `objects.calls`, and zero the rest. */
struct process_maps {
    struct object_cache objects;
    void *by_pid; /* a tsearch() tree */
};

/* An unknown process is read from /proc. */
struct process_map *process_maps_get(struct process_maps *processes, pid_t pid);

/* Applies an mmap, exec, fork or exit record. */
void process_maps_update(struct process_maps *processes, const struct perf_record *record);

/* Returns NULL if no code is mapped at the address. */
const struct mapping *process_mapping(const struct process_map *process, uint64_t address);

/* Unwinds a sample's stack by its registers and DWARF, and returns the leaf node. Sets *truncated
 * if the stack was deeper than the sample's copy of it. */
uint32_t unwind_sample(struct process_maps *processes, const struct perf_record *record,
                       bool *truncated);

void process_maps_free(struct process_maps *processes);
