#include "runtime.h"

#include "loaded_object.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* One for each object that has called. A library's constructor may start a region while dlopen
 * holds its lock, and the team's other threads must then find the runtime without dlsym. */
static struct runtime_binding {
    struct runtime_binding *older;
    struct omp_runtime runtime;
    bool is_shadowed; /* by another runtime, to which newer objects bind */
    uintptr_t base;
    char name[];
} * _Atomic newest;

static const char *const abi_symbols[] = {
    [ABI_GOMP] = "GOMP_parallel_start",
    [ABI_KMP] = "__kmpc_fork_call",
    [ABI_STANDARD] = "omp_set_dynamic",
};

void fatal_error(const char *why)
{
    dprintf(STDERR_FILENO, "prony throttle: %s\n", why);
    _exit(127);
}

void *allocate(size_t size)
{
    void *memory = malloc(size);
    if (!memory)
        fatal_error("out of memory");
    return memory;
}

void start_gomp_team(const struct omp_runtime *runtime, void (*body)(void *), void *data,
                     unsigned threads)
{
    typedef void parallel(void (*body)(void *), void *data, unsigned threads, unsigned flags);
    ((parallel *)runtime->GOMP_parallel)(body, data, threads, 0);
}

static void *open_loaded(struct loaded_object object)
{
    return object.name && *object.name ? dlopen(object.name, RTLD_LAZY | RTLD_NOLOAD) : NULL;
}

/* The object that defines `symbol`, among this one and its dependencies. */
static struct loaded_object provider_for(struct loaded_object object, const char *symbol)
{
    void *handle = open_loaded(object), *address = handle ? dlsym(handle, symbol) : NULL;
    if (handle)
        dlclose(handle);
    struct loaded_object provider = address ? object_at(address) : (struct loaded_object){0};
    return provider.name == object_at(abi_symbols).name ? (struct loaded_object){0} : provider;
}

/* Mirrors the dynamic linker's choice for the caller's other OpenMP calls: the global runtime,
 * unless it was loaded too late. A caller that links no runtime uses that of the object that loaded
 * it. */
static struct loaded_object choose_provider(struct loaded_object caller, const char *symbol,
                                            bool *is_global)
{
    void *next = dlsym(RTLD_NEXT, symbol);
    struct loaded_object global = next ? object_at(next) : (struct loaded_object){0};
    struct loaded_object own = provider_for(caller, symbol), other;

    bool loaded_late =
        own.name && global.load_index > own.load_index && global.load_index > caller.load_index;
    if ((*is_global = global.name && !loaded_late))
        return global;
    for (size_t load_index = 0; !own.name && (other = object_by_load_index(load_index)).name;
         load_index++)
        own = provider_for(other, symbol);
    return own;
}

static void missing_function(void)
{
    fatal_error("the program calls a function that its OpenMP runtime lacks");
}

static void look_up(void *function, void *scope, const char *name, void *otherwise)
{
    void *address = dlsym(scope, name);
    memcpy(function, address ? &address : &otherwise, sizeof address);
}

/* Global calls go to RTLD_NEXT, which may be another tool. Queries go to the provider. */
static void bind_functions(struct omp_runtime *runtime, void *provider, bool is_global)
{
#define BIND(name)                                                                                 \
    look_up(&runtime->name, is_global ? RTLD_NEXT : provider, #name, missing_function);
    INTERPOSED_FUNCTIONS(BIND)

#define BIND_QUERY(name)                                                                           \
    look_up(&runtime->name, provider, #name, is_global ? dlsym(RTLD_NEXT, #name) : 0)
    BIND_QUERY(omp_get_active_level);
    BIND_QUERY(omp_get_max_active_levels);
    BIND_QUERY(omp_get_max_threads);
    BIND_QUERY(omp_get_thread_limit);
    BIND_QUERY(omp_get_dynamic);
    BIND_QUERY(omp_get_num_procs);
    BIND_QUERY(omp_get_num_threads);
    BIND_QUERY(omp_get_thread_num);
    BIND_QUERY(omp_get_schedule);
    BIND_QUERY(omp_set_schedule);
    BIND_QUERY(omp_set_num_threads);
    BIND_QUERY(omp_set_max_active_levels);
    BIND_QUERY(GOMP_single_start);
    BIND_QUERY(kmp_get_blocktime);
    BIND_QUERY(kmp_set_blocktime);
    BIND_QUERY(__kmpc_global_thread_num);
}

static const struct omp_runtime *add_binding(struct loaded_object caller,
                                             struct omp_runtime runtime, enum openmp_abi abi,
                                             bool is_shadowed)
{
    const char *name = caller.name ? caller.name : "";
    struct runtime_binding *binding = allocate(sizeof *binding + strlen(name) + 1);
    *binding = (struct runtime_binding){newest, runtime, is_shadowed, caller.base};
    binding->runtime.abi = abi;
    memcpy(binding->name, name, strlen(name) + 1);
    while (!atomic_compare_exchange_weak(&newest, &binding->older, binding))
        continue;
    return &binding->runtime;
}

/* Whether this thread is in a region of the runtime that the caller links. */
static bool serves_team_of(const struct runtime_binding *binding, struct loaded_object caller)
{
    int (*active_level)(void) = binding->runtime.omp_get_active_level;
    return !binding->is_shadowed && active_level && object_links(caller, object_at(active_level)) &&
           active_level() > 0;
}

const struct omp_runtime *runtime_for(const void *code, enum openmp_abi abi)
{
    struct loaded_object caller = object_at(code);
    for (const struct runtime_binding *known = newest; known; known = known->older)
        if (known->base == caller.base && known->runtime.abi == abi &&
            strcmp(known->name, caller.name ? caller.name : "") == 0)
            return &known->runtime;
    for (const struct runtime_binding *known = newest; known; known = known->older)
        if (serves_team_of(known, caller))
            return add_binding(caller, known->runtime, abi, false);

    struct omp_runtime runtime = {0};
    void *provider = open_loaded(choose_provider(caller, abi_symbols[abi], &runtime.is_global));
    bool is_shadowed = !runtime.is_global && dlsym(RTLD_NEXT, abi_symbols[abi]);
    if (provider)
        bind_functions(&runtime, provider, runtime.is_global);
    dlerror(); /* hide our failed look-ups from the program */
    return provider ? add_binding(caller, runtime, abi, is_shadowed) : NULL;
}
