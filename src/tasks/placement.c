#include "tasks/placement.h"

#include "base/number.h"
#include "machine/cgroup.h"
#include "machine/cpu_list.h"

#include <math.h>
#include <sched.h>
#include <stdlib.h>

struct cpu_rank {
    unsigned id, thread, in_cache,
        cache; /* rank in its core, rank in its cache, and the cache's rank */
};

unsigned usable_cpu_count(const struct machine *machine)
{
    unsigned count = (unsigned)machine_allowed_cpus(machine);
    struct cgroup group;
    double quota = cgroup_of_process(0, "cpu", &group) == 0 ? cgroup_find_quota(&group) : 0;
    if (quota > 0 && quota < count)
        count = (unsigned)ceil(quota);
    return count ? count : 1;
}

static size_t cache_of(const struct machine *machine, const struct cpu *cpu)
{
    return cpu->l3cache == NO_INDEX ? machine->l3cache_count + (size_t)cpu->package
                                    : (size_t)cpu->l3cache;
}

bool share_a_cache(const struct cpu *a, const struct cpu *b)
{
    return a->l3cache == b->l3cache && (a->l3cache != NO_INDEX || a->package == b->package);
}

static int compare_ranks(const void *left, const void *right)
{
    const struct cpu_rank *a = left, *b = right;
    if (a->thread != b->thread)
        return (int)a->thread - (int)b->thread;
    return a->in_cache != b->in_cache ? (int)a->in_cache - (int)b->in_cache
                                      : (int)a->cache - (int)b->cache;
}

int place_workers(const struct machine *machine, unsigned workers, unsigned *cpus)
{
    size_t caches = machine->l3cache_count + machine->package_count, count = 0;
    struct cpu_rank *ranks = calloc(machine->cpu_count, sizeof *ranks);
    unsigned *in_core = calloc(machine->core_count + caches, sizeof *in_core);
    if (!ranks || !in_core) {
        free(ranks);
        free(in_core);
        return fail_no_memory();
    }

    unsigned *in_cache = in_core + machine->core_count;
    const struct cpu *here = machine_cpu(machine, (unsigned)sched_getcpu());
    size_t first = here ? cache_of(machine, here) : 0;
    for (const struct cpu *cpu = machine->cpus; cpu < machine->cpus + machine->cpu_count; cpu++) {
        size_t cache = cache_of(machine, cpu);
        if (cpu->allowed)
            ranks[count++] = (struct cpu_rank){
                .id = cpu->id,
                .thread = in_core[cpu->core]++,
                .in_cache = in_cache[cache]++,
                .cache = (unsigned)((cache + caches - first) % caches),
            };
    }
    qsort(ranks, count, sizeof *ranks, compare_ranks);
    for (unsigned i = 0; i < workers; i++)
        cpus[i] = count ? ranks[i % count].id : machine->cpus[0].id;
    free(ranks);
    free(in_core);
    return 0;
}

/* From the ACPI SLIT table: 10 within a node, and up to 254. */
static unsigned numa_distance(int from, int to)
{
    enum { LOCAL = 10, REMOTE = 20 };
    char text[4096];
    if (from == to)
        return LOCAL;
    if (sysroot_text(text, sizeof text, "/sys/devices/system/node/node%d/distance", from) < 0)
        return REMOTE;
    const char *rest = text;
    uint64_t distance;
    for (int node = 0; scan_u64(&rest, &distance); node++)
        if (node == to)
            return (uint8_t)distance;
    return REMOTE;
}

unsigned cpu_distance(const struct cpu *from, const struct cpu *to)
{
    return (unsigned)(from->package != to->package) << 9 |
           numa_distance(from->numa, to->numa) << 1 | (from->die != to->die);
}

void bind_thread(const struct machine *machine, const struct cpu *cpu, bool single_cpu)
{
    cpu_set_t set[MAX_CPUS / CPU_SETSIZE] = {0};
    for (const struct cpu *each = machine->cpus; each < machine->cpus + machine->cpu_count; each++)
        if (each->allowed && (single_cpu ? each == cpu : share_a_cache(each, cpu)))
            CPU_SET_S(each->id, sizeof set, set);
    sched_setaffinity(0, sizeof set, set);
}
