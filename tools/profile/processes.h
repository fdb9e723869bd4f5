/* Which code lies where, in each process of the program. */
#pragma once

#include "profile/record.h"
#include "symbols/dw_object.h"

struct mapping {
    uint64_t start, end, offset;
    uint32_t object;
};

struct process {
    pid_t pid;
    size_t threads;
    uint32_t name;            /* a place */
    struct mapping *mappings; /* where they overlap, the later one holds */
    size_t mapping_count;
};

/* Start it zeroed, but for `objects.calls`. */
struct processes {
    struct objects objects;
    void *by_pid; /* a search tree */
};

/* One that we have not heard of is looked up in /proc. */
struct process *processes_get(struct processes *processes, pid_t pid);

/* Takes note of a map, an exec, a fork or an exit. */
void processes_follow(struct processes *processes, const struct record *record);

/* NULL where there is no code. */
const struct mapping *process_mapping(const struct process *process, uint64_t address);

void processes_free(struct processes *processes);
