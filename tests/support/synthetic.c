#include "support/synthetic.h"

#include "support/check.h"
#include "tasks/pool.h"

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
                                        .numa = NO_INDEX,
                                        .package_id = NO_INDEX,
                                        .allowed = true};
    }
    return machine;
}

struct prony_tasks *start_pool(unsigned workers, int packages)
{
    struct prony_tasks_options options = {.size = sizeof options, .workers = workers};
    struct prony_tasks *pool = NULL;
    if (packages == 0) {
        assert_ok(prony_tasks_open(&options, &pool));
        return pool;
    }
    struct machine machine = synthetic_machine(packages, 1, 4, 1);
    assert_ok(pool_build(&machine, &options, &pool));
    assert_ok(pool_start(pool));
    return pool;
}

struct prony_tasks_statistics report_of(struct prony_tasks *pool)
{
    struct prony_tasks_statistics statistics = {.size = sizeof statistics};
    prony_tasks_report(pool, &statistics);
    return statistics;
}
