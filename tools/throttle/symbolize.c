#include "throttle/team_results.h"

#include "base/text.h"
#include "util/alloc.h"

#include <stdlib.h>
#include <string.h>

#ifdef HAVE_LIBDW
#include "symbols/demangle.h"
#include "symbols/dw_object.h"

/* The place in the function that the compiler emitted, whatever it inlined there. */
static struct source_location place_at(struct object_cache *objects, const struct code_location *at,
                                       uint64_t offset)
{
    uint32_t object = object_cache_add(objects, at->path, at->inode, 0);
    uint32_t location = object_cache_instruction(objects, object, offset, getpid()).location;
    while (objects->calls->locations[location].inlined_into != NONE)
        location = objects->calls->locations[location].inlined_into;
    return objects->calls->locations[location];
}

/* gcc names a region's body after its function, as in solve._omp_fn.3; older clang does not. */
static char *enclosing_function(const char *body)
{
    if (*body == '[' || *body == '.' || starts_with(body, "__omp_outlined"))
        return NULL;
    static const char *const suffixes[] = {" [clone ", "._omp_fn.", ".omp_outlined"};
    char *symbol = must(strdup(body));
    for (size_t i = 0; i < LENGTH(suffixes); i++) {
        char *suffix = strstr(symbol, suffixes[i]);
        if (suffix)
            *suffix = '\0';
    }
    char *name = demangle_symbol(symbol);
    free(symbol);
    return name;
}

static void name_region(struct object_cache *objects, struct team_result *region)
{
    const struct code_location *at = &region->location;
    const struct call_tree *calls = objects->calls;
    struct source_location body = place_at(objects, at, at->offset);
    const struct function *function = &calls->functions[body.function];
    if (function->file && body.line) {
        region->file = must(strdup(function->file));
        region->line = body.line;
    }
    if (!region->function)
        region->function = enclosing_function(function->name);
    if (!region->function && at->caller_offset) {
        struct source_location caller = place_at(objects, at, at->caller_offset - 1);
        region->function = enclosing_function(calls->functions[caller.function].name);
    }
}

static void name_from_files(struct team_results *regions)
{
    if (regions->count == 0 || object_cache_load_library() < 0)
        return;
    struct call_tree calls = {0};
    struct object_cache objects = {.calls = &calls};
    for (size_t i = 0; i < regions->count; i++)
        name_region(&objects, &regions->items[i]);
    object_cache_free(&objects);
    call_tree_free(&calls);
}
#endif

void team_results_symbolize(struct team_results *regions)
{
    for (size_t i = 0; i < regions->count; i++) {
        struct team_result *region = &regions->items[i];
        if (*region->location.function)
            region->function = must(strdup(region->location.function));
    }
#ifdef HAVE_LIBDW
    name_from_files(regions);
#endif
}
