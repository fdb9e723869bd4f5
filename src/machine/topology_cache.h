/* Keeps hwloc's answer in the user's directory in memory, so until the next boot. hwloc opens some
 * thirty files for each CPU, which is the largest part of a command's start-up. */
#pragma once

#include "machine/machine.h"

/* Both take the CPUs and counts of `machine`. The first fails, and changes nothing, unless the
 * CPUs and nodes that are online are those that were saved. A failure to save is not reported. */
bool topology_cache_load(struct machine *machine);
void topology_cache_save(const struct machine *machine);
