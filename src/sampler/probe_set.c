#include "sampler/probe_set.h"

#include "base/array.h"
#include "machine/cpu_list.h"

#include <sched.h>
#include <stdlib.h>

int probe_set_open(struct probe_set *set, const struct machine *machine)
{
    *set = (struct probe_set){machine, .clocks = calloc(machine->cpu_count, sizeof *set->clocks)};
    return set->clocks ? 0 : fail_no_memory();
}

void probe_set_close(struct probe_set *set)
{
    free(set->probes);
    free(set->clocks);
}

int probe_set_add(struct probe_set *set, const struct probe *probe, void *state)
{
    struct open_probe *place = APPEND(set->probes, set->count);
    if (!place)
        return fail_no_memory();
    *place = (struct open_probe){probe, state};
    set->needs_revisits |= probe->needs_revisits;
    return 0;
}

bool probe_set_covers(const struct probe_set *set, size_t cpu)
{
    bool is_wanted = false;
    for (const struct open_probe *it = set->probes; it < set->probes + set->count; it++)
        is_wanted |= !it->probe->covers || it->probe->covers(it->state, cpu);
    return is_wanted && set->machine->cpus[cpu].allowed;
}

/* The index of the calling thread's CPU, or NO_INDEX. */
static int current_cpu(const struct probe_set *set)
{
    const struct cpu *cpu = machine_cpu(set->machine, (unsigned)sched_getcpu());
    return cpu ? (int)(cpu - set->machine->cpus) : NO_INDEX;
}

bool probe_set_move(const struct probe_set *set, size_t cpu)
{
    return pin_thread(set->machine->cpus[cpu].id) == 0;
}

void probe_set_visit(struct probe_set *set, struct probe_visit visit)
{
    visit.time_ns = monotonic_ns();
    visit.mhz = clock_timer_read(&set->clocks[visit.cpu]);
    if (current_cpu(set) != (int)visit.cpu)
        return;
    set->has_read |= !isnan(visit.mhz);
    for (const struct open_probe *it = set->probes; it < set->probes + set->count; it++)
        it->probe->visit(it->state, &visit);
}

void probe_set_visit_here(struct probe_set *set, bool subject_is_absent)
{
    int cpu = current_cpu(set);
    if (cpu == NO_INDEX)
        return;
    probe_set_visit(set, (struct probe_visit){(size_t)cpu, .subject_is_absent = subject_is_absent});
    probe_set_account(set, (size_t)cpu, VISIT_WEIGHT);
}

void probe_set_account(const struct probe_set *set, size_t cpu, int64_t busy_ns)
{
    int64_t now_ns = monotonic_ns();
    for (const struct open_probe *it = set->probes; it < set->probes + set->count; it++)
        if (it->probe->account)
            it->probe->account(it->state, cpu, busy_ns, now_ns);
}
