/* Contention for the core: the share of a CPU's busy time in which its SMT sibling is busy too. In
 * a virtual machine the sibling may run another guest, and nothing else shows it. */
#include "machine/clock_chains.h"
#include "machine/quiet_levels.h"
#include "source/common/probe.h"
#include "source/contention/quiet_core.h"

#include <stdlib.h>

#define QUIET_FILE "quiet-cores"

struct contention_slots {
    struct slot *time, *shared;
};

struct probed_core {
    struct contention_slots slots;
    struct probe_reading adds_per_cycle;
    struct quiet_core quiet;
};

struct core_probe {
    const struct machine *machine;
    struct probed_core *cpus;
    double *stored_levels; /* by CPU, since the cores of a hybrid processor differ */
    struct contention_slots system;
    struct slot *work;
};

static struct contention_slots declare_contention(struct source_context *context,
                                                  struct scope scope)
{
    struct contention_slots slots;
    slots.time = declare_counter(context, scope, "core_probe_time_s", 1e-6);
    slots.shared = declare_counter(context, scope, "core_probe_shared_s", 1e-6);
    declare_ratio(context, scope, "core_contention_pct", slots.shared, slots.time, 100);
    return slots;
}

static int core_probe_open(struct source_context *context, void *state)
{
    struct core_probe *self = state;
    const struct machine *machine = self->machine = context->machine;
    int status = source_require_live(context);
    if (status < 0)
        return status;
    self->cpus = calloc(machine->cpu_count, sizeof *self->cpus);
    self->stored_levels = calloc(machine->cpu_count, sizeof *self->stored_levels);
    if (!self->cpus || !self->stored_levels)
        return fail_no_memory();

    quiet_levels_load(QUIET_FILE, self->stored_levels, machine->cpu_count);
    for (size_t i = 0; i < machine->cpu_count; i++) {
        const struct cpu *cpu = &machine->cpus[i];
        self->cpus[i].quiet =
            quiet_core_start(self->stored_levels[i], machine->model->integer_alus);
        if (probe_can_supply(context, cpu, "core_contention_pct"))
            self->cpus[i].slots = declare_contention(context, SCOPE(CPU, cpu->id));
    }
    self->system = declare_contention(context, SYSTEM_SCOPE);
    self->work = declare_counter(context, SYSTEM_SCOPE, "core_probe_work_s", 1e-6);
    declare_ratio(context, SYSTEM_SCOPE, "core_adds_per_cycle", self->work, self->system.time, 1);
    return 0;
}

static bool core_probe_covers(const void *state, size_t cpu)
{
    const struct core_probe *self = state;
    return self->cpus[cpu].slots.time || (self->work && self->work->needed);
}

static void core_probe_visit(void *state, const struct probe_visit *visit)
{
    struct probed_core *core = &((struct core_probe *)state)->cpus[visit->cpu];
    if (visit->subject_is_absent)
        return;
    /* What the subject takes from itself is part of its own cost, and not contention. */
    double adds = visit->subject_uses_sibling ? core->quiet.level : time_adds_per_cycle(visit->mhz);
    if (!(adds > 0))
        return;
    quiet_core_add(&core->quiet, adds);
    core->adds_per_cycle = (struct probe_reading){adds, visit->time_ns};
}

static void add_contention(struct contention_slots slots, double busy_us, double sharing)
{
    slot_add(slots.time, (uint64_t)busy_us);
    slot_add(slots.shared, (uint64_t)(busy_us * sharing));
}

static void core_probe_account(void *state, size_t cpu, int64_t busy_ns, int64_t now_ns)
{
    struct core_probe *self = state;
    const struct probed_core *core = &self->cpus[cpu];
    if (!probe_reading_is_fresh(core->adds_per_cycle, now_ns))
        return;
    double busy_us = round((double)busy_ns / 1e3), adds = core->adds_per_cycle.value;
    double sharing = quiet_core_sharing(&core->quiet, adds);
    add_contention(core->slots, busy_us, sharing);
    add_contention(self->system, busy_us, sharing);
    slot_add(self->work, (uint64_t)(busy_us * adds));
}

static void core_probe_sample(struct source_context *context, void *state)
{
    struct core_probe *self = state;
    for (size_t i = 0; i < context->machine->cpu_count; i++)
        add_contention(self->cpus[i].slots, 0, 0);
    add_contention(self->system, 0, 0);
    slot_add(self->work, 0);
}

static void save_levels(struct core_probe *self)
{
    bool has_risen = false;
    for (size_t i = 0; i < self->machine->cpu_count; i++) {
        const struct probed_core *core = &self->cpus[i];
        if (core->adds_per_cycle.time_ns > 0 && core->quiet.level > self->stored_levels[i] + 0.01) {
            self->stored_levels[i] = core->quiet.level;
            has_risen = true;
        }
    }
    if (has_risen)
        quiet_levels_save(QUIET_FILE, self->stored_levels, self->machine->cpu_count);
}

static void core_probe_close(void *state)
{
    struct core_probe *self = state;
    if (self->cpus && self->stored_levels)
        save_levels(self);
    free(self->cpus);
    free(self->stored_levels);
}

const struct source core_probe_source = {
    .name = "core-probe",
    .summary = "contention from the core's SMT sibling, by timing additions",
    .supplies = "*.core_contention_pct system.core_adds_per_cycle",
    .silence = "the CPU was idle, or the run was too short to probe",
    .quality = PRONY_PROBED,
    .speed = SOURCE_SLOW,
    .shortest_period_ns = PROBE_SHORTEST_PERIOD,
    .longest_period_ns = PROBE_LONGEST_PERIOD,
    .probe = &(const struct probe){.covers = core_probe_covers,
                                   .visit = core_probe_visit,
                                   .account = core_probe_account},
    .state_size = sizeof(struct core_probe),
    .open = core_probe_open,
    .sample = core_probe_sample,
    .close = core_probe_close,
};
