/* The real clock where nothing counts cycles: visits the busy CPUs, and times a chain on each. */
#include "machine/clock_chains.h"
#include "machine/cpu_list.h"
#include "machine/cpu_times.h"
#include "source/common/probe_budget.h"
#include "source/source.h"

#include <sched.h>
#include <stdlib.h>

/* A visit waits its turn on a busy CPU, so a large machine is covered over several samples. */
enum { VISITS_PER_SAMPLE = 16, EDGE_ATTEMPTS = 3 };

/* With the memory probe's share, 0.2% for each CPU probed. */
#define SHARE_PER_CPU 0.001
#define BUSY_SHARE    0.2
#define READING_LASTS (5 * SECOND)
#define VISIT_NS      (30 * MICROSECOND)

struct probed_cpu {
    struct clock_slots slots;
    double mhz;
    int64_t read_at_ns; /* 0 before the first reading */
    bool due;
};

struct clock_probe {
    struct cpu_times times;
    struct probed_cpu *cpus;
    size_t next;
    bool has_read;
    struct probe_budget budget;
};

static int clock_probe_open(struct source_context *context, void *state)
{
    struct clock_probe *self = state;
    const struct machine *machine = context->machine;
    int status = source_require_live(context);
    if (status < 0)
        return status;
    if (!(self->cpus = calloc(machine->cpu_count, sizeof *self->cpus)))
        return fail_no_memory();

    bool any = false;
    for (size_t i = 0; i < machine->cpu_count; i++) {
        const struct cpu *cpu = &machine->cpus[i];
        if (!meter_is_wanted(context, SCOPE(CPU, cpu->id), "clock_mhz"))
            continue;
        if (cpu->allowed)
            self->cpus[i].slots = declare_clock(context, cpu);
        else
            declare_absent(context, SCOPE(CPU, cpu->id), "clock_mhz",
                           "it can only be probed, and we may not run there; widen the affinity or "
                           "the cpuset");
        any |= cpu->allowed;
    }
    return any ? cpu_times_open(&self->times, machine) : 0;
}

static void read_clock(struct source_context *context, struct clock_probe *self,
                       struct probed_cpu *cpu, unsigned id)
{
    double mhz = time_clock_chains();
    if (isnan(mhz) || sched_getcpu() != (int)id)
        return;
    cpu->mhz = mhz;
    cpu->read_at_ns = context->now_ns;
    self->has_read = true;
}

/* Where the thread is: on an idle machine, and at the end of a run too short for a visit. */
static void read_clock_here(struct source_context *context, struct clock_probe *self)
{
    const struct cpu *here = machine_cpu(context->machine, (unsigned)sched_getcpu());
    struct probed_cpu *cpu = here ? &self->cpus[here - context->machine->cpus] : NULL;
    if (cpu && cpu->slots.cycles)
        read_clock(context, self, cpu, here->id);
}

static size_t mark_due(const struct source_context *context, struct clock_probe *self)
{
    size_t count = 0;
    for (size_t i = 0; i < context->machine->cpu_count; i++) {
        const struct cpu_time *time = &self->times.cpus[i];
        bool busy = time->busy_us > 0 && (double)time->busy_us >= BUSY_SHARE * time->total_us;
        self->cpus[i].due = self->cpus[i].slots.cycles && time->known &&
                            (busy || context->options->probe_idle_cpus);
        count += self->cpus[i].due;
    }
    return count;
}

static void visit_cpus(struct source_context *context, struct clock_probe *self)
{
    const struct machine *machine = context->machine;
    size_t due = mark_due(context, self);
    size_t visits = due < VISITS_PER_SAMPLE ? due : VISITS_PER_SAMPLE;
    if (!probe_budget_allows(&self->budget, context->now_ns,
                             SHARE_PER_CPU * (double)(due ? due : 1)))
        return;
    if (due == 0)
        read_clock_here(context, self);

    /* Start where the last round ended, which saves a move, unless some were left out then. */
    if (visits < due)
        self->next = (self->next + 1) % machine->cpu_count;
    for (size_t i = self->next; visits > 0; i = (i + 1) % machine->cpu_count) {
        if (!self->cpus[i].due)
            continue;
        if (pin_thread(machine->cpus[i].id) == 0)
            read_clock(context, self, &self->cpus[i], machine->cpus[i].id);
        self->next = i;
        visits--;
    }
}

/* A reading stands for the CPU's busy time around it, which weights the averages. */
static void accumulate_clock(const struct source_context *context, struct probed_cpu *cpu,
                             const struct cpu_time *time)
{
    uint64_t busy_ns = 0;
    if (cpu->read_at_ns > 0 && context->now_ns - cpu->read_at_ns <= READING_LASTS)
        busy_ns = time->busy_us * 1000 + (cpu->read_at_ns == context->now_ns ? VISIT_NS : 0);
    slot_add(cpu->slots.time, busy_ns);
    slot_add(cpu->slots.cycles, (uint64_t)((double)busy_ns * cpu->mhz / 1e3));
}

static void clock_probe_sample(struct source_context *context, void *state)
{
    struct clock_probe *self = state;
    if (cpu_times_read(&self->times) < 0)
        return;
    if (context->edge == EDGE_NONE)
        visit_cpus(context, self);
    for (int i = 0; context->edge == EDGE_LAST && !self->has_read && i < EDGE_ATTEMPTS; i++)
        read_clock_here(context, self);

    for (size_t i = 0; i < context->machine->cpu_count; i++)
        if (self->times.cpus[i].known)
            accumulate_clock(context, &self->cpus[i], &self->times.cpus[i]);
}

static void clock_probe_close(void *state)
{
    struct clock_probe *self = state;
    cpu_times_close(&self->times);
    free(self->cpus);
}

const struct source clock_probe_source = {
    .name = "clock-probe",
    .summary = "the real clock, by timing chains of instructions",
    .supplies = "*.clock_mhz",
    .silence = "the CPU was idle, or every timing was interrupted",
    .quality = PRONY_PROBED,
    .speed = SOURCE_SLOW,
    .shortest_period_ns = 125 * MILLISECOND,
    .longest_period_ns = 250 * MILLISECOND,
    .state_size = sizeof(struct clock_probe),
    .open = clock_probe_open,
    .sample = clock_probe_sample,
    .close = clock_probe_close,
};
