/* Whose traffic was it? Once the command has ended, whatever still loads memory is a neighbour's.
 */
#pragma once

#include "machine/machine.h"

struct neighbour_load {
    double contention_pct; /* as system.mem_contention_pct; NAN where it cannot be told */
    double slowdown_pct;   /* how much longer a load takes beside the busiest CPU; or NAN */
};

/* Takes 40 ms, and up to 0.9 s more if a CPU is still busy. */
struct neighbour_load probe_neighbours(const struct machine *machine);
