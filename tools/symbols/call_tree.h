/* The calling context tree of all sampled stacks. Its parts refer to each other by array index. */
#pragma once

#include "util/hash_index.h"

#include <stdbool.h>

enum { MAX_STACK_DEPTH = 512, MAX_NODES = 1 << 20 };

/* A label, such as a process name or "[kernel]", has no object. */
struct function {
    char *name;
    char *object, *file; /* the program or library, and the source; either may be NULL */
};

/* A source location: a line of a function. */
struct source_location {
    uint32_t function;
    uint32_t line;         /* 0 where it is unknown */
    uint32_t inlined_into; /* the location of the inlined call, or NONE */
};

/* A stack: its parent's stack plus one frame. A parent precedes its children in the array. */
struct call_node {
    uint32_t parent, location;
    uint32_t canonical; /* the first node with the same functions, whatever their lines */

    /* Of the samples whose leaf is this node. */
    uint64_t samples;
    double joules;

    /* Kept in the canonical node: the samples with a known memory latency, and the sum of those
     * latencies. */
    uint64_t probed;
    double latency_ns;
};

/* A zeroed tree is empty. */
struct call_tree {
    struct function *functions;
    struct source_location *locations;
    struct call_node *nodes;
    size_t function_count, location_count, node_count;
    struct hash_index by_name, by_line, by_parent, by_functions;
    bool full; /* MAX_NODES was reached, so some stacks are truncated */
};

/* Each returns the index of an entry, which it adds if necessary. */
uint32_t call_tree_function(struct call_tree *calls, const char *name, const char *object,
                            const char *file);
uint32_t call_tree_location(struct call_tree *calls, uint32_t function, uint32_t line,
                            uint32_t inlined_into);

/* Returns the location of a label. */
uint32_t call_tree_label(struct call_tree *calls, const char *name);

/* Returns the node for `location` under `parent` (NONE for a root), adding any inlined frames
 * between.
 */
uint32_t call_tree_enter(struct call_tree *calls, uint32_t parent, uint32_t location);

static inline uint32_t function_at(const struct call_tree *calls, uint32_t node)
{
    return calls->locations[calls->nodes[node].location].function;
}

void call_tree_free(struct call_tree *calls);
