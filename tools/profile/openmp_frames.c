#include "profile/openmp_frames.h"

#include "base/text.h"
#include "util/alloc.h"

#include <string.h>

#define GLOBS(...) ((const char *const[]){__VA_ARGS__, NULL})

struct role_rule {
    enum frame_role role;
    const char *names[8];
};

static const struct role_rule runtime_rules[] = {
    {ROLE_RUNTIME_WAIT,
     {"*barrier*", "*_wait*", "*taskwait*", "*_acquire_*lock*", "__kmpc_reduce*",
      "GOMP_parallel_end", "GOMP_loop_end"}},
    {ROLE_RUNTIME_INVOKE, {"GOMP_parallel*", "GOMP_teams*", "__kmp_invoke_microtask"}},
    {ROLE_RUNTIME_ENTRY, {"__kmpc_fork_call"}},
    {ROLE_RUNTIME_START, {"__kmp_fork_call"}},
    {ROLE_RUNTIME},
};

static const struct role_rule system_rules[] = {
    {ROLE_SYSTEM_WAIT, {"*sched_yield", "syscall", "*pthread_cond_*wait*", "*nanosleep", "usleep"}},
    {ROLE_SYSTEM_HELPER, {"*pthread_*", "*clock_gettime*", "*gettimeofday*", "*tls_get_addr*"}},
    {ROLE_THREAD_START,
     {"clone", "clone3", "__clone*", "start_thread", "thread_start", "[[]libc.so*",
      "[[]libpthread*"}},
    {ROLE_PROGRAM},
};

/* The last rule has no names, and so matches all. */
static enum frame_role apply_rules(const struct role_rule *rule, const char *name)
{
    while (!matches_globs(rule->names, name))
        rule++;
    return rule->role;
}

/* The runtime is also known by its names, since a program may link it statically. */
static enum frame_role classify(const struct function *function)
{
    const char *name = function->name, *file = function->object ? basename(function->object) : "";
    if (matches_globs(GLOBS("GOMP_*", "gomp_*", "__kmp*", "* __kmp*", "kmp_flag*"), name) ||
        matches_globs(GLOBS("libgomp*.so*", "libomp.so*", "libomp-*.so*", "libiomp5*.so*"), file))
        return apply_rules(runtime_rules, name);
    enum frame_role role = apply_rules(system_rules, name);
    bool is_system = matches_globs(GLOBS("libc.so*", "libm.so*", "ld-*.so*", "[[]vdso]"), file);
    return role == ROLE_PROGRAM && is_system ? ROLE_SYSTEM : role;
}

enum frame_role frame_role_at(struct frame_roles *roles, uint32_t location)
{
    const struct call_tree *calls = roles->objects->calls;
    uint32_t function = outermost_function(calls, location);
    while (roles->count <= function)
        *PUSH(roles->by_function, roles->count) = UINT8_MAX;
    if (roles->by_function[function] == UINT8_MAX)
        roles->by_function[function] = classify(&calls->functions[function]);
    return roles->by_function[function];
}

/* A spin loop without a symbol is known by the instruction that relaxes the CPU in it. */
static bool is_in_spin_loop(const struct frame_roles *roles, const struct stack_frame *frame)
{
    enum { REACH = 48 };
    char code[2 * REACH];
    size_t size = frame->object == NONE || frame->offset < REACH
                      ? 0
                      : object_cache_read(roles->objects, frame->object, frame->offset - REACH,
                                          code, sizeof code);
    return memmem(code, size, SPIN_HINT, strlen(SPIN_HINT)) != NULL;
}

static bool is_wait(const struct frame_roles *roles, const struct stack_shape *shape, size_t index)
{
    bool joins = shape->roles[index] == ROLE_RUNTIME_ENTRY && index + 1 < shape->depth &&
                 shape->roles[index + 1] != ROLE_RUNTIME_START;
    return joins || shape->roles[index] == ROLE_RUNTIME_WAIT ||
           is_in_spin_loop(roles, &shape->frames[index]);
}

static void find_runtime_call(const struct frame_roles *roles, struct stack_shape *shape)
{
    size_t after = shape->depth;
    while (after > 0 && shape->roles[after - 1] < ROLE_RUNTIME)
        after--;
    enum frame_role callee = after < shape->depth ? shape->roles[after] : ROLE_SYSTEM_HELPER;
    shape->end = shape->depth;
    if (after == 0 || (callee != ROLE_SYSTEM_HELPER && callee != ROLE_SYSTEM_WAIT))
        return;

    shape->is_waiting = callee == ROLE_SYSTEM_WAIT;
    for (shape->end = after; shape->end > 0 && shape->roles[shape->end - 1] >= ROLE_RUNTIME;) {
        shape->end--;
        shape->is_waiting = shape->is_waiting || is_wait(roles, shape, shape->end);
    }
}

void stack_shape_find(struct frame_roles *roles, const struct backtrace *trace,
                      struct stack_shape *shape)
{
    shape->frames = trace->frames;
    shape->depth = trace->depth;
    shape->is_waiting = false;
    for (size_t i = 0; i < trace->depth; i++)
        shape->roles[i] = frame_role_at(roles, trace->frames[i].location);
    find_runtime_call(roles, shape);

    size_t i = 0;
    while (i < shape->depth && shape->roles[i] == ROLE_THREAD_START)
        i++;
    shape->is_worker = i > 0 && i < shape->depth && shape->roles[i] >= ROLE_RUNTIME;
    while (i < shape->end && shape->roles[i] >= ROLE_RUNTIME)
        i++;
    shape->first = shape->is_worker ? i : 0;
    shape->is_waiting |= shape->is_worker && shape->first == shape->end;
}
