/* The tree of every stack that was sampled. Its parts name each other by their array positions. */
#pragma once

#include "util/hash_index.h"

#include <stdbool.h>

enum { DEEPEST_STACK = 512, MAX_NODES = 1 << 20 };

/* What is no function at all (a process, "[kernel]") has no object. */
struct function {
    char *name;
    char *object, *file; /* the program or library, and the source; either may be NULL */
};

/* A line of a function. */
struct place {
    uint32_t function;
    uint32_t line; /* 0 where it is unknown */
    uint32_t host; /* the place into which the function was inlined, or NONE */
};

/* A stack: its parent's, and one more place. A parent comes before its children. */
struct node {
    uint32_t parent, place;
    uint32_t twin; /* the first node with the same functions, whatever their lines */

    /* Of the samples that ended just here. */
    uint64_t samples;
    double joules;

    /* Kept in the twin: the samples for which memory's latency is known, and its sum over them. */
    uint64_t probed;
    double latency_ns;
};

/* Start it zeroed. */
struct call_tree {
    struct function *functions;
    struct place *places;
    struct node *nodes;
    size_t function_count, place_count, node_count;
    struct hash_index by_name, by_line, by_parent, by_functions;
    bool full; /* a stack has been cut short, for want of nodes */
};

/* Each finds or adds. */
uint32_t calls_function(struct call_tree *calls, const char *name, const char *object,
                        const char *file);
uint32_t calls_place(struct call_tree *calls, uint32_t function, uint32_t line, uint32_t host);

/* The place of something that is no function. */
uint32_t calls_label(struct call_tree *calls, const char *name);

/* Goes down from `parent`, or NONE, through the place's hosts to the place. */
uint32_t calls_enter(struct call_tree *calls, uint32_t parent, uint32_t place);

static inline uint32_t function_at(const struct call_tree *calls, uint32_t node)
{
    return calls->places[calls->nodes[node].place].function;
}

void calls_free(struct call_tree *calls);
