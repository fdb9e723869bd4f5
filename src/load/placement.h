/* Where workers run: on each physical core that we may use, and only then on their siblings. */
#pragma once

#include "machine/machine.h"

struct placement {
    const struct cpu **cpus; /* worker i takes cpus[i % count] */
    size_t count, core_count;
};

/* The machine must outlive it. */
int placement_open(struct placement *placement, const struct machine *machine);
void placement_close(struct placement *placement);
