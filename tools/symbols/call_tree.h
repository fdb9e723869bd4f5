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

/* Both return the node for `location` under `parent`, which is NONE for a root. The second adds the
 * frames that it is inlined into between them. */
uint32_t call_tree_child(struct call_tree *calls, uint32_t parent, uint32_t location);
uint32_t call_tree_enter(struct call_tree *calls, uint32_t parent, uint32_t location);

/* Returns NONE if the nodes have different roots. */
uint32_t call_tree_common_ancestor(const struct call_tree *calls, uint32_t a, uint32_t b);

/* The function that the compiler emitted, whatever it inlined at this location. */
uint32_t outermost_function(const struct call_tree *calls, uint32_t location);

/* A function that stands in for frames that are not known yet. Its "lines" tell them apart. */
static inline uint32_t call_tree_placeholder(struct call_tree *calls, const char *kind)
{
    return call_tree_function(calls, "", NULL, kind);
}

static inline uint32_t function_at(const struct call_tree *calls, uint32_t node)
{
    return calls->locations[calls->nodes[node].location].function;
}

void call_tree_free(struct call_tree *calls);
