/* Assigns workers to CPUs: one per allowed physical core first, then the SMT siblings. */
#pragma once

#include "machine/machine.h"

struct worker_placement {
    const struct cpu **cpus; /* worker i takes cpus[i % count] */
    size_t count, core_count;
};

/* The machine must outlive it. */
int worker_placement_open(struct worker_placement *placement, const struct machine *machine);
void worker_placement_close(struct worker_placement *placement);
