/* The real clock where nothing counts cycles, from the chain that is timed on each visit to a CPU.
 */
#include "source/common/probe.h"

#include <stdlib.h>

struct probed_clock {
    struct clock_slots slots;
    struct probe_reading mhz;
};

struct clock_probe {
    struct probed_clock *cpus;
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
    for (size_t i = 0; i < machine->cpu_count; i++)
        if (probe_can_supply(context, &machine->cpus[i], "clock_mhz"))
            self->cpus[i].slots = declare_clock(context, &machine->cpus[i]);
    return 0;
}

static bool clock_probe_covers(const void *state, size_t cpu)
{
    const struct clock_probe *self = state;
    return self->cpus[cpu].slots.cycles != NULL;
}

static void clock_probe_visit(void *state, const struct probe_visit *visit)
{
    struct clock_probe *self = state;
    if (!isnan(visit->mhz))
        self->cpus[visit->cpu].mhz = (struct probe_reading){visit->mhz, visit->time_ns};
}

static void clock_probe_account(void *state, size_t cpu, int64_t busy_ns, int64_t now_ns)
{
    const struct probed_clock *clock = &((struct clock_probe *)state)->cpus[cpu];
    if (!probe_reading_is_fresh(clock->mhz, now_ns))
        return;
    slot_add(clock->slots.time, (uint64_t)busy_ns);
    slot_add(clock->slots.cycles, (uint64_t)((double)busy_ns * clock->mhz.value / 1e3));
}

static void clock_probe_sample(struct source_context *context, void *state)
{
    struct clock_probe *self = state;
    for (size_t i = 0; i < context->machine->cpu_count; i++) {
        slot_add(self->cpus[i].slots.time, 0);
        slot_add(self->cpus[i].slots.cycles, 0);
    }
}

static void clock_probe_close(void *state)
{
    struct clock_probe *self = state;
    free(self->cpus);
}

const struct source clock_probe_source = {
    .name = "clock-probe",
    .summary = "the real clock, by timing chains of instructions",
    .supplies = "*.clock_mhz",
    .silence = "the CPU was idle, or every timing was interrupted",
    .quality = PRONY_PROBED,
    .speed = SOURCE_SLOW,
    .shortest_period_ns = PROBE_SHORTEST_PERIOD,
    .longest_period_ns = PROBE_LONGEST_PERIOD,
    .probe = &(const struct probe){.covers = clock_probe_covers,
                                   .visit = clock_probe_visit,
                                   .account = clock_probe_account},
    .state_size = sizeof(struct clock_probe),
    .open = clock_probe_open,
    .sample = clock_probe_sample,
    .close = clock_probe_close,
};
