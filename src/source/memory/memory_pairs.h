/* Finds a process that slows memory for the others, even if it only reads. A pair is two rounds of
 * loads on one CPU, while a busy CPU runs and while it is paused. Their difference cancels the
 * traffic of the rest of the host, which may be far larger. */
#pragma once

#include "machine/cpu_times.h"

/* No CPU is judged on fewer. */
enum { LEAST_PAIRS = 5 };

struct memory_pairs {
    const struct machine *machine;
    struct pair_average {
        double weight, sum, squares; /* of slowdowns, with older ones counting for less */
    } * cpus;                        /* by the CPU that was paused */
    size_t turn, next_cpu;
};

/* Close it even after a failure. CPUs are indexes into the machine's. */
int memory_pairs_open(struct memory_pairs *pairs, const struct machine *machine);
void memory_pairs_close(struct memory_pairs *pairs);

/* The busy CPU to pause next, other than `here`; or NO_INDEX. Forgets idle CPUs. */
int memory_pairs_choose(struct memory_pairs *pairs, const struct cpu_time *times, size_t here);

/* Adds the latency of a load beside that CPU, and while it was paused. */
void memory_pairs_add(struct memory_pairs *pairs, size_t cpu, double beside_ns, double paused_ns);

/* By what share of its latency the worst CPU's process slows a load; 0 unless that is significant.
 */
double memory_pairs_slowdown(const struct memory_pairs *pairs);

/* Whether some CPU has too few pairs to be judged, or seems to slow loads. */
bool memory_pairs_have_suspect(const struct memory_pairs *pairs);
