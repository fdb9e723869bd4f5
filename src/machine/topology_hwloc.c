#include "machine/topology.h"

#include "base/array.h"
#include "base/sysroot.h"
#include "machine/cpu_list.h"

#include <hwloc.h>
#include <stdlib.h>

/* hwloc takes these settings from the environment alone. Commands must not inherit them. */
struct setting {
    const char *name, *value;
    char *saved;
};

static void apply(struct setting *setting)
{
    if (!setting->value)
        return;
    const char *old = getenv(setting->name);
    setting->saved = old ? strdup(old) : NULL;
    setenv(setting->name, setting->value, 1);
}

static void restore(struct setting *setting)
{
    if (setting->saved)
        setenv(setting->name, setting->saved, 1);
    else if (setting->value)
        unsetenv(setting->name);
    free(setting->saved);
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

static hwloc_topology_t load_quietly(void)
{
    struct setting settings[] = {
        {.name = "HWLOC_PLUGINS_PATH", .value = ""},
        {.name = "HWLOC_HIDE_ERRORS", .value = "2"},
        {.name = "HWLOC_FSROOT", .value = sysroot_is_live() ? NULL : sysroot_directory()},
    };
    for (size_t i = 0; i < LENGTH(settings); i++)
        apply(&settings[i]);
    hwloc_topology_t topology = load();
    for (size_t i = 0; i < LENGTH(settings); i++)
        restore(&settings[i]);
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
        return NOWHERE;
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
    return NOWHERE;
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
