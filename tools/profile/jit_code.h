/* Names the code that JIT compilers generate, from each process's /tmp/perf-PID.map. The JVM writes
 * that file only as it exits, so an address that has no name yet gets a placeholder. */
#pragma once

#include "output/json.h"
#include "symbols/call_tree.h"

#include <sys/types.h>

#define JIT_OBJECT    "[JIT]"
#define UNNAMED_JIT   "[generated code]"
#define PYTHON_PREFIX "py::"

enum jit_runtime { RUNTIME_OTHER, RUNTIME_NODE, RUNTIME_JVM, RUNTIME_PYTHON, JIT_RUNTIMES };

/* The runtime in an executable or library. Python counts from 3.12, which first wrote a map. */
enum jit_runtime jit_runtime_of(const char *path);

/* How to make the runtime name its code. */
const char *jit_runtime_remedy(enum jit_runtime runtime);

struct jit_process {
    pid_t pid;
    pid_t living;        /* the same, or a process that stands in for one that has exited */
    int64_t start_ns;    /* by the monotonic clock, or 0 if it is not known */
    uint32_t parent_map; /* which names the code that it inherited by a fork; or NONE */
    enum jit_runtime runtime;
};

struct jit_code {
    struct call_tree *calls;
    uint32_t placeholder; /* the function */
    int64_t start_ns;
    struct process_jit_map *maps;
    struct jit_address *addresses;
    size_t map_count, address_count;
    struct hash_index by_address;
    uint64_t round;
};

void jit_code_open(struct jit_code *jit, struct call_tree *calls);
void jit_code_close(struct jit_code *jit);

/* Returns the number of the process's map. */
uint32_t jit_code_add_process(struct jit_code *jit, const struct jit_process *process);

/* Call before each batch of samples. A map that the batch uses is then read again, once. */
void jit_code_begin_round(struct jit_code *jit);

/* The location of an address, which may be a placeholder. */
uint32_t jit_code_location(struct jit_code *jit, uint32_t map, uint64_t address);

/* What is now known of a placeholder. */
uint32_t jit_code_resolve(struct jit_code *jit, uint32_t placeholder);

/* Both read maps for the last time: that of a process that has exited, or all. */
void jit_code_release(struct jit_code *jit, uint32_t map);
void jit_code_finish(struct jit_code *jit);

/* Appends why code has no name, for each cause that affects more than `notable` frames. */
void jit_code_add_warnings(const struct jit_code *jit, uint64_t notable, json_t *warnings);
