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
                            uint32_t host)
{
    uint32_t *number = hash_index_at(&calls->by_line, (uint64_t)function << 32 | line, host);
    if (*number == NONE) {
        *number = (uint32_t)calls->place_count;
        *PUSH(calls->places, calls->place_count) =
            (struct source_location){.function = function, .line = line, .host = host};
    }
    return *number;
}

uint32_t call_tree_label(struct call_tree *calls, const char *name)
{
    return call_tree_location(calls, call_tree_function(calls, name, NULL, NULL), 0, NONE);
}

static uint32_t add_node(struct call_tree *calls, uint32_t parent, uint32_t place)
{
    uint32_t number = (uint32_t)calls->node_count;
    uint32_t *canonical =
        hash_index_at(&calls->by_functions, parent == NONE ? NONE : calls->nodes[parent].canonical,
                      calls->places[place].function);
    if (*canonical == NONE)
        *canonical = number;
    *PUSH(calls->nodes, calls->node_count) =
        (struct call_node){.parent = parent, .place = place, .canonical = *canonical};
    return number;
}

uint32_t call_tree_enter(struct call_tree *calls, uint32_t parent, uint32_t place)
{
    if (calls->places[place].host != NONE)
        parent = call_tree_enter(calls, parent, calls->places[place].host);

    uint32_t *number = hash_index_at(&calls->by_parent, parent, place);
    if (*number == NONE) {
        calls->full |= calls->node_count >= MAX_NODES;
        *number = calls->full && parent != NONE ? parent : add_node(calls, parent, place);
    }
    return *number;
}

void call_tree_free(struct call_tree *calls)
{
    for (size_t i = 0; i < calls->function_count; i++) {
        free(calls->functions[i].name);
        free(calls->functions[i].object);
        free(calls->functions[i].file);
    }
    free(calls->functions);
    free(calls->places);
    free(calls->nodes);
    hash_index_free(&calls->by_name);
    hash_index_free(&calls->by_line);
    hash_index_free(&calls->by_parent);
    hash_index_free(&calls->by_functions);
}
