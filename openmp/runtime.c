#include "runtime.h"

#include "object.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* One for each object that has called. A library's constructor may start a region while dlopen
 * holds its lock, and the team's other threads must then find the runtime without dlsym. */
static struct binding {
    struct binding *older;
    struct runtime runtime;
    uintptr_t base;
    char name[];
} * _Atomic newest;

static const char *const landmarks[] = {
    [DIALECT_GOMP] = "GOMP_parallel_start",
    [DIALECT_KMP] = "__kmpc_fork_call",
    [DIALECT_STANDARD] = "omp_set_dynamic",
};

void give_up(const char *why)
{
    dprintf(STDERR_FILENO, "prony throttle: %s\n", why);
    _exit(127);
}

static void *open_loaded(struct object object)
{
    return object.name && *object.name ? dlopen(object.name, RTLD_LAZY | RTLD_NOLOAD) : NULL;
}

/* The object that has `landmark`, among this one and those that it needs. */
static struct object provider_for(struct object object, const char *landmark)
{
    void *handle = open_loaded(object), *address = handle ? dlsym(handle, landmark) : NULL;
    if (handle)
        dlclose(handle);
    struct object provider = address ? object_at(address) : (struct object){0};
    return provider.name == object_at(landmarks).name ? (struct object){0} : provider;
}

/* As the dynamic linker chose for the caller's other OpenMP calls: the global runtime, unless that
 * came too late for them. A caller that names no runtime has that of whoever loaded it. */
static struct object choose_provider(struct object caller, const char *landmark, bool *is_global)
{
    void *next = dlsym(RTLD_NEXT, landmark);
    struct object global = next ? object_at(next) : (struct object){0};
    struct object own = provider_for(caller, landmark), other;

    bool came_late = own.name && global.rank > own.rank && global.rank > caller.rank;
    if ((*is_global = global.name && !came_late))
        return global;
    for (size_t rank = 0; !own.name && (other = object_of_rank(rank)).name; rank++)
        own = provider_for(other, landmark);
    return own;
}

static void lacks_function(void)
{
    give_up("the program calls a function that its OpenMP runtime lacks");
}

static void look_up(void *function, void *scope, const char *name, void *otherwise)
{
    void *address = dlsym(scope, name);
    memcpy(function, address ? &address : &otherwise, sizeof address);
}

/* Global calls go to the next in line, which may be another tool. Questions go to the provider. */
static void bind_functions(struct runtime *runtime, void *provider, bool is_global)
{
#define BIND(name) look_up(&runtime->name, is_global ? RTLD_NEXT : provider, #name, lacks_function);
    INTERPOSED_FUNCTIONS(BIND)

#define ASK(name) look_up(&runtime->name, provider, #name, is_global ? dlsym(RTLD_NEXT, #name) : 0)
    ASK(omp_get_active_level);
    ASK(omp_get_max_active_levels);
    ASK(omp_get_max_threads);
    ASK(omp_get_thread_limit);
    ASK(omp_get_dynamic);
    ASK(kmp_get_blocktime);
    ASK(kmp_set_blocktime);
    ASK(__kmpc_global_thread_num);
}

const struct runtime *runtime_for(const void *code, enum dialect dialect)
{
    struct object caller = object_at(code);
    const char *name = caller.name ? caller.name : "";
    for (const struct binding *known = newest; known; known = known->older)
        if (known->base == caller.base && known->runtime.dialect == dialect &&
            strcmp(known->name, name) == 0)
            return &known->runtime;

    bool is_global;
    void *provider = open_loaded(choose_provider(caller, landmarks[dialect], &is_global));
    struct binding *binding = NULL;
    if (provider) {
        if (!(binding = calloc(1, sizeof *binding + strlen(name) + 1)))
            give_up("out of memory");
        binding->base = caller.base;
        binding->runtime.dialect = dialect;
        memcpy(binding->name, name, strlen(name) + 1);
        bind_functions(&binding->runtime, provider, is_global);
        for (binding->older = newest;
             !atomic_compare_exchange_weak(&newest, &binding->older, binding);)
            continue;
    }
    dlerror(); /* our failed look-ups are not the program's */
    return binding ? &binding->runtime : NULL;
}
