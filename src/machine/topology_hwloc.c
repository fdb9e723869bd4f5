#include "machine/machine.h"

#include "base/array.h"
#include "base/sysroot.h"
#include "base/text.h"
#include "machine/cpu_list.h"

#include <hwloc.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct environment {
    struct environment *older;
    char *entries[];
};

static size_t length_of(char *const *entries)
{
    size_t count = 0;
    while (entries && entries[count])
        count++;
    return count;
}

/* Not setenv, which would free the list under another thread's getenv. For the same reason these
 * copies are kept; another is made only when the environment has changed. */
static char **environment_with(char *const *settings)
{
    static struct environment *newest;
    size_t added = length_of(settings), count = added + length_of(environ);
    struct environment *copy = calloc(1, sizeof *copy + (count + 1) * sizeof *copy->entries);
    if (!copy)
        return NULL;
    for (size_t i = 0; i < count; i++)
        copy->entries[i] = i < added ? settings[i] : environ[i - added];

    if (newest && length_of(newest->entries) == count &&
        memcmp(newest->entries, copy->entries, count * sizeof *copy->entries) == 0) {
        free(copy);
    } else {
        copy->older = newest;
        newest = copy;
    }
    return newest->entries;
}

static hwloc_topology_t load(void)
{
    hwloc_topology_t topology;
    if (hwloc_topology_init(&topology) < 0)
        return NULL;

    /* The x86 component visits every CPU to run CPUID; no_os would describe this machine in place
     * of a sysroot's. */
    hwloc_topology_set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
    hwloc_topology_set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "no_os");
    unsigned long flags = HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED;
#if HWLOC_API_VERSION >= 0x00020800
    flags |= HWLOC_TOPOLOGY_FLAG_NO_DISTANCES | HWLOC_TOPOLOGY_FLAG_NO_MEMATTRS |
             HWLOC_TOPOLOGY_FLAG_NO_CPUKINDS;
#endif
    hwloc_topology_set_flags(topology, flags);
    hwloc_topology_set_cache_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_NONE);
    hwloc_topology_set_type_filter(topology, HWLOC_OBJ_L3CACHE, HWLOC_TYPE_FILTER_KEEP_ALL);
    if (hwloc_topology_load(topology) == 0)
        return topology;
    hwloc_topology_destroy(topology);
    return NULL;
}

/* hwloc takes these settings from the environment alone. */
static hwloc_topology_t load_quietly(void)
{
    static char root[PATH_SIZE + 16];
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    char *settings[] = {"HWLOC_PLUGINS_PATH=", "HWLOC_HIDE_ERRORS=2", NULL, NULL};

    pthread_mutex_lock(&lock);
    if (!sysroot_is_live() &&
        text_format(root, sizeof root, "HWLOC_FSROOT=%s", sysroot_directory()))
        settings[2] = root;
    char **own = environ, **extended = environment_with(settings);
    environ = extended ? extended : own;
    hwloc_topology_t topology = extended ? load() : NULL;
    environ = environ == extended ? own : environ;
    pthread_mutex_unlock(&lock);
    return topology;
}

/* Numbers the objects of one type as the CPUs, walked in topology order, enter them. */
struct numbering {
    hwloc_obj_t current;
    size_t *count;
};

static int number(struct numbering *numbering, hwloc_obj_t object)
{
    if (!object)
        return NO_INDEX;
    *numbering->count += object != numbering->current;
    numbering->current = object;
    return (int)*numbering->count - 1;
}

static hwloc_obj_t enclosing(hwloc_obj_t object, hwloc_obj_type_t type, hwloc_obj_t otherwise)
{
    while (object && object->type != type)
        object = object->parent;
    return object ? object : otherwise;
}

static int numa_node_of(hwloc_topology_t topology, unsigned cpu)
{
    for (hwloc_obj_t node = NULL;
         (node = hwloc_get_next_obj_by_type(topology, HWLOC_OBJ_NUMANODE, node));)
        if (hwloc_bitmap_isset(node->cpuset, cpu))
            return (int)node->os_index;
    return NO_INDEX;
}

static int describe(hwloc_topology_t topology, struct machine *machine)
{
    struct numbering cores = {.count = &machine->core_count},
                     l3caches = {.count = &machine->l3cache_count},
                     dies = {.count = &machine->die_count},
                     packages = {.count = &machine->package_count};

    for (hwloc_obj_t pu = NULL; (pu = hwloc_get_next_obj_by_type(topology, HWLOC_OBJ_PU, pu));) {
        if (pu->os_index >= MAX_CPUS)
            continue;
        hwloc_obj_t core = enclosing(pu, HWLOC_OBJ_CORE, pu);
        hwloc_obj_t package = enclosing(pu, HWLOC_OBJ_PACKAGE, hwloc_get_root_obj(topology));
        struct cpu *cpu = APPEND(machine->cpus, machine->cpu_count);
        if (!cpu)
            return fail_no_memory();
        *cpu = (struct cpu){
            .id = pu->os_index,
            .core = number(&cores, core),
            .l3cache = number(&l3caches, enclosing(pu, HWLOC_OBJ_L3CACHE, NULL)),
            .die = number(&dies, enclosing(pu, HWLOC_OBJ_DIE, package)),
            .package = number(&packages, package),
            .numa = numa_node_of(topology, pu->os_index),
            .core_id = (int)core->os_index,
            .package_id = (int)package->os_index,
        };
    }
    machine->numa_count = (size_t)hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_NUMANODE);
    return 0;
}

int topology_from_hwloc(struct machine *machine)
{
    hwloc_topology_t topology = load_quietly();
    if (!topology)
        return -ENODATA;
    bool found = hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_CORE) > 0;
    int status = found ? describe(topology, machine) : -ENODATA;
    hwloc_topology_destroy(topology);
    return status;
}
