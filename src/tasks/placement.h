/* Where workers run, and which of them share a cache. */
#pragma once

#include "machine/machine.h"

/* The CPUs that the affinity mask and the cgroup's quota allow; at least 1. */
unsigned usable_cpu_count(const struct machine *machine);

/* Gives each worker an allowed CPU: to each L3 in turn, starting with ours, and every core before
 * any second thread. So parking the last workers keeps the rest spread out. */
int place_workers(const struct machine *machine, unsigned workers, unsigned *cpus);

/* Where no L3 is listed, a package is taken to share one. */
bool share_a_cache(const struct cpu *a, const struct cpu *b);

/* For ordering only: by package, then NUMA distance, then die. */
unsigned cpu_distance(const struct cpu *from, const struct cpu *to);

/* Keeps the calling thread on one CPU, or on those that share its cache. A refusal costs only
 * locality, so there is nothing to report. */
void bind_thread(const struct machine *machine, const struct cpu *cpu, bool alone);
