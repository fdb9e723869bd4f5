#include "support/synthetic.h"

#include "support/check.h"

#include <stdlib.h>

struct machine synthetic_machine(int packages, int caches_each, int cores_each, int threads)
{
    int caches = packages * caches_each, cores = caches * cores_each;
    struct machine machine = {
        .cpus = calloc((size_t)cores * (size_t)threads, sizeof *machine.cpus),
        .cpu_count = (size_t)cores * (size_t)threads,
        .core_count = (size_t)cores,
        .l3cache_count = (size_t)caches,
        .die_count = (size_t)packages,
        .package_count = (size_t)packages,
    };
    require(machine.cpus);
    machine.model = model_of(&machine.identity);
    for (int id = 0; id < cores * threads; id++) {
        int core = id % cores, cache = core / cores_each, package = cache / caches_each;
        machine.cpus[id] = (struct cpu){.id = (unsigned)id,
                                        .core = core,
                                        .l3cache = cache,
                                        .die = package,
                                        .package = package,
                                        .numa = NOWHERE,
                                        .package_id = NOWHERE,
                                        .allowed = true};
    }
    return machine;
}
