/* The processor and its online CPUs, as of machine_open(). */
#pragma once

#include "machine/models.h"

#include <stddef.h>

#define CPU_DIRECTORY "/sys/devices/system/cpu"

enum { NO_INDEX = -1 };

struct cpu {
    unsigned id;                     /* the kernel's number */
    int core, l3cache, die, package; /* from 0 in topology order; l3cache may be NO_INDEX */
    int numa;                        /* the kernel's number, or NO_INDEX */
    int core_id, package_id;         /* the kernel's labels: sparse, and never an index */
    bool allowed;                    /* this process may run there */
};

struct machine {
    struct identity identity;
    const struct cpu_model *model;
    struct cpu *cpus; /* by rising id; there is at least one */
    size_t cpu_count, core_count, l3cache_count, die_count, package_count, numa_count;
};

/* Briefly extends the environment, for hwloc: other threads may read it, but not change it. */
int machine_open(struct machine *machine);
void machine_close(struct machine *machine);

/* Fills only the identity and the model, which is quick and needs no closing. */
void machine_identify(struct machine *machine);

/* NULL for a CPU that is not online. */
const struct cpu *machine_cpu(const struct machine *machine, unsigned id);

/* How many CPUs this process may run on. */
size_t machine_allowed_cpus(const struct machine *machine);

/* The model's name, or the nearest thing to one. NULL where nothing is known. */
const char *machine_name(const struct machine *machine);

/* The steps of machine_open(). */

/* Both fill the machine's CPUs and counts, apart from `allowed`. The second serves a tree that is
 * too bare for hwloc, from whatever labels it has. */
int topology_from_hwloc(struct machine *machine);
int topology_from_labels(struct machine *machine);

/* Loading fails, and changes nothing, unless the same CPUs and nodes are online as at the save. */
bool topology_cache_load(struct machine *machine);
void topology_cache_save(const struct machine *machine);

/* After any of those: orders the CPUs, and fills in all else. */
void machine_complete(struct machine *machine);
