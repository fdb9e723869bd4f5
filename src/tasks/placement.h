/* Where workers run, and which of them share a cache. */
#pragma once

#include "machine/machine.h"

/* The CPUs that the affinity mask and the cgroup's quota allow; at least 1. */
unsigned usable_cpu_count(const struct machine *machine);

/* Assigns each worker an allowed CPU: round-robin over the L3 caches, starting with the caller's,
 * and every core before any SMT sibling. Parking the last workers then keeps the rest spread
 * out. */
int place_workers(const struct machine *machine, unsigned workers, unsigned *cpus);

/* Where no L3 is listed, a package is taken to share one. */
bool share_a_cache(const struct cpu *a, const struct cpu *b);

/* For ordering only: by package, then NUMA distance, then die. */
unsigned cpu_distance(const struct cpu *from, const struct cpu *to);

/* Binds the calling thread to one CPU, or to those that share its cache. A failure costs only
 * locality, so it is not reported. */
void bind_thread(const struct machine *machine, const struct cpu *cpu, bool single_cpu);
