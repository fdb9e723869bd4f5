#include "machine/machine.h"

#include "base/sysroot.h"
#include "base/text.h"
#include "machine/cpu_list.h"

#include <sched.h>
#include <stdlib.h>

static int compare_ids(const void *a, const void *b)
{
    return (int)((const struct cpu *)a)->id - (int)((const struct cpu *)b)->id;
}

static void mark_allowed(struct machine *machine)
{
    cpu_set_t set[MAX_CPUS / CPU_SETSIZE];
    char status[8192];
    const char *list = NULL;
    bool have_set = sysroot_is_live() && sched_getaffinity(0, sizeof set, set) == 0;
    if (!have_set && sysroot_text(status, sizeof status, "/proc/self/status") == 0)
        list = text_field(status, "Cpus_allowed_list");

    for (size_t i = 0; i < machine->cpu_count; i++) {
        struct cpu *cpu = &machine->cpus[i];
        cpu->allowed = have_set ? CPU_ISSET_S(cpu->id, sizeof set, set) != 0
                                : !list || cpu_list_has(list, cpu->id);
    }
}

void machine_identify(struct machine *machine)
{
    identity_read(&machine->identity);
    machine->model = model_of(&machine->identity);
}

void machine_complete(struct machine *machine)
{
    qsort(machine->cpus, machine->cpu_count, sizeof *machine->cpus, compare_ids);
    mark_allowed(machine);
    machine_identify(machine);
}

static int discover_topology(struct machine *machine)
{
    int status = topology_from_hwloc(machine);
    if (status == -ENODATA || (status == 0 && machine->cpu_count == 0))
        return topology_from_labels(machine);
    if (status == 0)
        topology_cache_save(machine);
    return status;
}

int machine_open(struct machine *machine)
{
    *machine = (struct machine){0};
    if (sysroot_from_environment() < 0)
        return -ENOENT;
    int status = topology_cache_load(machine) ? 0 : discover_topology(machine);
    if (status < 0)
        machine_close(machine);
    else
        machine_complete(machine);
    return status;
}

void machine_close(struct machine *machine)
{
    free(machine->cpus);
    machine->cpus = NULL;
    machine->cpu_count = 0;
}

const struct cpu *machine_cpu(const struct machine *machine, unsigned id)
{
    if (id < machine->cpu_count && machine->cpus[id].id == id)
        return &machine->cpus[id];
    if (id >= MAX_CPUS)
        return NULL;
    return bsearch(&(struct cpu){.id = id}, machine->cpus, machine->cpu_count,
                   sizeof *machine->cpus, compare_ids);
}

size_t machine_allowed_cpus(const struct machine *machine)
{
    size_t count = 0;
    for (size_t i = 0; i < machine->cpu_count; i++)
        count += machine->cpus[i].allowed;
    return count;
}

const char *machine_name(const struct machine *machine)
{
    const char *name = machine->identity.model_name;
    return *name ? name : machine->model->microarchitecture;
}
