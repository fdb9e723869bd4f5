#include "symbols/call_tree.h"

#include "util/alloc.h"

#include <stdlib.h>
#include <string.h>

static char *copy(const char *text)
{
    return text ? must(strdup(text)) : NULL;
}

uint32_t call_tree_function(struct call_tree *calls, const char *name, const char *object,
                            const char *file)
{
    uint32_t *number =
        hash_index_at(&calls->by_name, hash_text(0, name), hash_text(hash_text(0, object), file));
    if (*number == NONE) {
        *number = (uint32_t)calls->function_count;
        *PUSH(calls->functions, calls->function_count) =
            (struct function){.name = copy(name), .object = copy(object), .file = copy(file)};
    }
    return *number;
}

uint32_t call_tree_location(struct call_tree *calls, uint32_t function, uint32_t line,
                            uint32_t inlined_into)
{
    uint32_t *number =
        hash_index_at(&calls->by_line, (uint64_t)function << 32 | line, inlined_into);
    if (*number == NONE) {
        *number = (uint32_t)calls->location_count;
        *PUSH(calls->locations, calls->location_count) = (struct source_location){
            .function = function, .line = line, .inlined_into = inlined_into};
    }
    return *number;
}

uint32_t call_tree_label(struct call_tree *calls, const char *name)
{
    return call_tree_location(calls, call_tree_function(calls, name, NULL, NULL), 0, NONE);
}

static uint32_t add_node(struct call_tree *calls, uint32_t parent, uint32_t location)
{
    uint32_t number = (uint32_t)calls->node_count;
    uint32_t *canonical =
        hash_index_at(&calls->by_functions, parent == NONE ? NONE : calls->nodes[parent].canonical,
                      calls->locations[location].function);
    if (*canonical == NONE)
        *canonical = number;
    *PUSH(calls->nodes, calls->node_count) =
        (struct call_node){.parent = parent, .location = location, .canonical = *canonical};
    return number;
}

uint32_t call_tree_child(struct call_tree *calls, uint32_t parent, uint32_t location)
{
    uint32_t *number = hash_index_at(&calls->by_parent, parent, location);
    if (*number == NONE) {
        calls->full |= calls->node_count >= MAX_NODES;
        *number = calls->full && parent != NONE ? parent : add_node(calls, parent, location);
    }
    return *number;
}

uint32_t call_tree_enter(struct call_tree *calls, uint32_t parent, uint32_t location)
{
    if (calls->locations[location].inlined_into != NONE)
        parent = call_tree_enter(calls, parent, calls->locations[location].inlined_into);
    return call_tree_child(calls, parent, location);
}

uint32_t call_tree_common_ancestor(const struct call_tree *calls, uint32_t a, uint32_t b)
{
    while (a != b && a != NONE && b != NONE)
        if (a > b)
            a = calls->nodes[a].parent;
        else
            b = calls->nodes[b].parent;
    return a == b ? a : NONE;
}

uint32_t outermost_function(const struct call_tree *calls, uint32_t location)
{
    while (calls->locations[location].inlined_into != NONE)
        location = calls->locations[location].inlined_into;
    return calls->locations[location].function;
}

void call_tree_free(struct call_tree *calls)
{
    for (size_t i = 0; i < calls->function_count; i++) {
        free(calls->functions[i].name);
        free(calls->functions[i].object);
        free(calls->functions[i].file);
    }
    free(calls->functions);
    free(calls->locations);
    free(calls->nodes);
    hash_index_free(&calls->by_name);
    hash_index_free(&calls->by_line);
    hash_index_free(&calls->by_parent);
    hash_index_free(&calls->by_functions);
}
