#include "throttle/names.h"

#include "base/text.h"
#include "util/alloc.h"

#include <stdlib.h>
#include <string.h>

#ifdef HAVE_LIBDW
#include "symbols/demangle.h"
#include "symbols/dw_object.h"

/* The place in the function that the compiler emitted, whatever it inlined there. */
static struct place place_at(struct objects *objects, const struct whereabouts *at, uint64_t offset)
{
    uint32_t object = objects_add(objects, at->path, at->inode, 0);
    uint32_t place = objects_instruction(objects, object, offset, getpid()).place;
    while (objects->calls->places[place].host != NONE)
        place = objects->calls->places[place].host;
    return objects->calls->places[place];
}

/* gcc names a region's body after its function, as in solve._omp_fn.3; older clang does not. */
static char *host_of(const char *body)
{
    if (*body == '[' || *body == '.' || starts_with(body, "__omp_outlined"))
        return NULL;
    static const char *const marks[] = {" [clone ", "._omp_fn.", ".omp_outlined"};
    char *symbol = must(strdup(body));
    for (size_t i = 0; i < LENGTH(marks); i++) {
        char *mark = strstr(symbol, marks[i]);
        if (mark)
            *mark = '\0';
    }
    char *name = demangle_symbol(symbol);
    free(symbol);
    return name;
}

static void name_region(struct objects *objects, struct choice *choice)
{
    const struct whereabouts *at = &choice->whereabouts;
    const struct call_tree *calls = objects->calls;
    struct place body = place_at(objects, at, at->offset);
    const struct function *function = &calls->functions[body.function];
    if (function->file && body.line) {
        choice->file = must(strdup(function->file));
        choice->line = body.line;
    }
    if (!choice->function)
        choice->function = host_of(function->name);
    if (!choice->function && at->caller_offset) {
        struct place caller = place_at(objects, at, at->caller_offset - 1);
        choice->function = host_of(calls->functions[caller.function].name);
    }
}

static void name_from_files(struct choices *choices)
{
    if (choices->count == 0 || objects_load_library() < 0)
        return;
    unsetenv("DEBUGINFOD_URLS"); /* or libdw would keep us waiting for those servers */
    struct call_tree calls = {0};
    struct objects objects = {.calls = &calls};
    for (size_t i = 0; i < choices->count; i++)
        name_region(&objects, &choices->items[i]);
    objects_free(&objects);
    calls_free(&calls);
}
#endif

void name_regions(struct choices *choices)
{
    for (size_t i = 0; i < choices->count; i++) {
        struct choice *choice = &choices->items[i];
        if (*choice->whereabouts.function)
            choice->function = must(strdup(choice->whereabouts.function));
    }
#ifdef HAVE_LIBDW
    name_from_files(choices);
#endif
}
