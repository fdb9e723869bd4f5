/* Busy and steal time for each CPU, and the system's switches and interrupts. */
#include "base/clock.h"
#include "base/number.h"
#include "machine/cpu_times.h"
#include "source/source.h"

#include <stdlib.h>

struct time_slots {
    struct slot *busy, *steal, *total;
};

struct proc_stat {
    struct cpu_times times;
    struct time_slots *cpus;
    struct total_tracker switches, interrupts;
};

static int proc_stat_open(struct source_context *context, void *state)
{
    struct proc_stat *self = state;
    const struct machine *machine = context->machine;
    int status = cpu_times_open(&self->times, machine);
    if (status < 0)
        return source_unavailable(context, status, "mount /proc", "%s", error_text());
    if (!(self->cpus = calloc(machine->cpu_count, sizeof *self->cpus)))
        return fail_no_memory();

    for (size_t i = 0; i < machine->cpu_count; i++) {
        struct scope scope = SCOPE(CPU, machine->cpus[i].id);
        struct time_slots *cpu = &self->cpus[i];
        cpu->busy = declare_counter(context, scope, "busy_s", 1e-6);
        cpu->steal = declare_counter(context, scope, "steal_s", 1e-6);
        cpu->total = declare_counter(context, scope, "online_s", 1e-6);
        declare_ratio(context, scope, "busy_pct", cpu->busy, cpu->total, 100);
        declare_ratio(context, scope, "steal_pct", cpu->steal, cpu->total, 100);
    }
    self->switches.slot = declare_counter(context, SYSTEM_SCOPE, "context_switches", 1);
    self->interrupts.slot = declare_counter(context, SYSTEM_SCOPE, "interrupts", 1);
    return 0;
}

static void proc_stat_sample(struct source_context *context, void *state)
{
    struct proc_stat *self = state;
    if (cpu_times_read(&self->times) < 0)
        return;

    uint64_t counts = context->edge != EDGE_FIRST; /* time since open() is not ours to count */
    for (size_t i = 0; i < context->machine->cpu_count; i++) {
        const struct cpu_time *time = &self->times.cpus[i];
        if (!time->known)
            continue;
        slot_add(self->cpus[i].busy, counts * time->busy_us);
        slot_add(self->cpus[i].steal, counts * time->steal_us);
        slot_add(self->cpus[i].total, counts * time->total_us);
    }

    uint64_t total;
    if (field_u64(self->times.text, "ctxt", &total))
        track_total(&self->switches, total);
    if (field_u64(self->times.text, "intr", &total))
        track_total(&self->interrupts, total);
}

static void proc_stat_close(void *state)
{
    struct proc_stat *self = state;
    cpu_times_close(&self->times);
    free(self->cpus);
}

const struct source proc_stat_source = {
    .name = "proc-stat",
    .summary = "busy and steal time, context switches, interrupts",
    .supplies = "*.busy_* *.steal_* system.context_switches system.interrupts",
    .silence = "/proc/stat did not advance, or the CPU is offline",
    /* The kernel counts this time in steps of 10 ms. */
    .shortest_period_ns = 100 * MILLISECOND,
    .state_size = sizeof(struct proc_stat),
    .open = proc_stat_open,
    .sample = proc_stat_sample,
    .close = proc_stat_close,
};
