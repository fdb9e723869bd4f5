#include "load/placement.h"

#include "base/sysroot.h"

#include <stdlib.h>

int worker_placement_open(struct worker_placement *placement, const struct machine *machine)
{
    *placement = (struct worker_placement){0};
    if (!sysroot_is_live())
        return fail(-ENOTSUP, "a load runs on this machine, and not on a sysroot");
    size_t *siblings = calloc(machine->core_count, sizeof *siblings);
    placement->cpus = calloc(machine->cpu_count, sizeof *placement->cpus);
    if (!siblings || !placement->cpus) {
        free(siblings);
        return fail_no_memory();
    }

    /* Each round takes one more thread of every core. */
    for (size_t round = 0, before = SIZE_MAX; placement->count != before; round++) {
        before = placement->count;
        for (size_t core = 0; core < machine->core_count; core++)
            siblings[core] = 0;
        for (const struct cpu *cpu = machine->cpus; cpu < machine->cpus + machine->cpu_count; cpu++)
            if (cpu->allowed && siblings[cpu->core]++ == round)
                placement->cpus[placement->count++] = cpu;
        if (round == 0)
            placement->core_count = placement->count;
    }
    free(siblings);
    return placement->count ? 0 : fail(-ENODEV, "this process may run on no online CPU");
}

void worker_placement_close(struct worker_placement *placement)
{
    free(placement->cpus);
    *placement = (struct worker_placement){0};
}
