#pragma once

#include "machine/machine.h"

/* Both fill the machine's CPUs and counts, apart from `allowed`. The second serves a tree that is
 * too bare for hwloc, from whatever labels it has. */
int topology_from_hwloc(struct machine *machine);
int topology_from_labels(struct machine *machine);

/* After either: orders the CPUs, and fills in all else. */
void machine_complete(struct machine *machine);
