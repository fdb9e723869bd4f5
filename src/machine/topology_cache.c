/* Keeps hwloc's answer in the user's directory in memory, so until the next boot. hwloc opens some
 * thirty files for each CPU, which would be the largest part of a command's start-up. */
#include "machine/machine.h"

#include "base/atomic_file.h"
#include "base/file.h"
#include "base/sysroot.h"
#include "base/text.h"
#include "machine/cpu_list.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The number changes with the layout of the file. */
#define CACHE_FILE "topology-1"

struct topology_key {
    char cpus[256], nodes[64]; /* those that are online */
};

struct cached_topology {
    struct topology_key key;
    uint32_t cpu_count, core_count, l3cache_count, die_count, package_count, numa_count;
    struct cpu cpus[];
};

static size_t size_for(size_t cpu_count)
{
    return sizeof(struct cached_topology) + cpu_count * sizeof(struct cpu);
}

/* These variables can make hwloc describe another machine. */
static bool is_hwloc_configured(void)
{
    for (char **entry = environ; entry && *entry; entry++)
        if (starts_with(*entry, "HWLOC_"))
            return true;
    return false;
}

static bool read_key(struct topology_key *key)
{
    memset(key, 0, sizeof *key);
    if (!sysroot_is_live() || is_hwloc_configured())
        return false;
    path_read_text("/sys/devices/system/node/online", key->nodes, sizeof key->nodes);
    ssize_t length = path_read_text(CPU_DIRECTORY "/online", key->cpus, sizeof key->cpus);
    return length > 0 && key->cpus[length - 1] == '\n';
}

static bool is_index(int index, int least, uint32_t count)
{
    return index >= least && index < (int64_t)count;
}

static bool is_consistent(const struct cached_topology *cache, size_t size)
{
    uint32_t count = cache->cpu_count;
    bool is_good = count > 0 && size == size_for(count) && cache->core_count <= count &&
                   cache->l3cache_count <= count && cache->die_count <= count &&
                   cache->package_count <= count && cache->numa_count <= MAX_CPUS;
    for (const struct cpu *cpu = cache->cpus; is_good && cpu < cache->cpus + count; cpu++)
        is_good = cpu->id < MAX_CPUS && is_index(cpu->core, 0, cache->core_count) &&
                  is_index(cpu->l3cache, NO_INDEX, cache->l3cache_count) &&
                  is_index(cpu->die, 0, cache->die_count) &&
                  is_index(cpu->package, 0, cache->package_count) &&
                  is_index(cpu->numa, NO_INDEX, MAX_CPUS);
    return is_good;
}

static bool restore(struct machine *machine, const struct cached_topology *cache)
{
    size_t size = cache->cpu_count * sizeof *cache->cpus;
    if (!(machine->cpus = malloc(size)))
        return false;
    memcpy(machine->cpus, cache->cpus, size);
    machine->cpu_count = cache->cpu_count;
    machine->core_count = cache->core_count;
    machine->l3cache_count = cache->l3cache_count;
    machine->die_count = cache->die_count;
    machine->package_count = cache->package_count;
    machine->numa_count = cache->numa_count;
    return true;
}

bool topology_cache_load(struct machine *machine)
{
    struct topology_key key;
    char path[PATH_SIZE];
    if (!read_key(&key) || !user_file(path, sizeof path, CACHE_FILE, false))
        return false;

    size_t room = size_for(MAX_CPUS) + 1;
    struct cached_topology *cache = malloc(room);
    ssize_t size = cache ? path_read_text(path, (char *)cache, room) : -1;
    bool is_loaded = size >= (ssize_t)sizeof *cache && memcmp(&cache->key, &key, sizeof key) == 0 &&
                     is_consistent(cache, (size_t)size) && restore(machine, cache);
    free(cache);
    return is_loaded;
}

void topology_cache_save(const struct machine *machine)
{
    char path[PATH_SIZE];
    struct cached_topology *cache = calloc(1, size_for(machine->cpu_count));
    if (cache && read_key(&cache->key) && user_file(path, sizeof path, CACHE_FILE, true)) {
        cache->cpu_count = (uint32_t)machine->cpu_count;
        cache->core_count = (uint32_t)machine->core_count;
        cache->l3cache_count = (uint32_t)machine->l3cache_count;
        cache->die_count = (uint32_t)machine->die_count;
        cache->package_count = (uint32_t)machine->package_count;
        cache->numa_count = (uint32_t)machine->numa_count;
        memcpy(cache->cpus, machine->cpus, machine->cpu_count * sizeof *cache->cpus);
        atomic_file_write(path, cache, size_for(machine->cpu_count), ATOMIC_PRIVATE);
    }
    free(cache);
}
