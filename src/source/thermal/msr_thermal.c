/* Temperatures and live throttling, from Intel's thermal registers. */
#include "base/array.h"
#include "base/clock.h"
#include "machine/msr_units.h"
#include "source/common/msr_files.h"
#include "source/source.h"

#include <stdlib.h>

struct thermometer {
    size_t leader;
    enum scope_kind scope; /* of the CPUs that share it: one CPU, a core or a die */
    struct thermal_target target;

    /* Of its core or package, where several may meet and the worst counts. */
    struct slot *temp, *throttle, *limit;
    struct slot *cpu_temp;
};

struct msr_thermal {
    struct msr_files files;
    struct thermometer *items;
    size_t count;
};

/* Gives the temperature, or NAN. */
static double read_thermometer(struct msr_thermal *self, const struct thermometer *meter,
                               uint64_t *status)
{
    bool of_die = meter->scope == SCOPE_DIE;
    if (msr_files_read_shared(&self->files, meter->leader, meter->scope,
                              of_die ? MSR_PACKAGE_THERM_STATUS : MSR_THERM_STATUS, status) < 0)
        *status = 0;
    return (of_die ? package_temperature_c : core_temperature_c)(meter->target, *status);
}

static struct slot *shared_gauge(struct source_context *context, struct scope scope,
                                 const char *quantity)
{
    struct slot *slot = find_declared(context, scope, quantity);
    return slot && slot->context == context ? slot : declare_gauge(context, scope, quantity);
}

static int add_thermometers(struct source_context *context, struct msr_thermal *self,
                            enum scope_kind kind, bool *any_valid)
{
    for (size_t i = 0; i < context->machine->cpu_count; i++) {
        if (!msr_files_is_leader(&self->files, i, kind))
            continue;
        struct thermometer meter = {i, kind, thermal_target_read(&self->files.cpus[i])};
        uint64_t status;
        *any_valid |= !isnan(read_thermometer(self, &meter, &status));
        if (status == 0 || isnan(meter.target.tjmax_c))
            continue;

        const struct cpu *cpu = &context->machine->cpus[i];
        struct scope package = SCOPE(PACKAGE, cpu->package);
        struct scope scope = kind == SCOPE_DIE ? package : SCOPE(CORE, cpu->core);
        meter.temp = shared_gauge(context, scope, "temp_c");
        meter.throttle = shared_gauge(context, scope, "thermal_throttle_pct");
        slot_note(meter.throttle, "a snapshot");
        meter.limit = shared_gauge(context, package, "temp_limit_c");
        if (kind == SCOPE_CPU)
            meter.cpu_temp = declare_gauge(context, SCOPE(CPU, cpu->id), "temp_c");

        struct thermometer *place = APPEND(self->items, self->count);
        if (!place)
            return fail_no_memory();
        *place = meter;
    }
    return 0;
}

static int msr_thermal_open(struct source_context *context, void *state)
{
    struct msr_thermal *self = state;
    const struct machine *machine = context->machine;
    if (machine->identity.vendor != VENDOR_INTEL)
        return source_unavailable(context, -ENOTSUP, "none is needed",
                                  "only Intel's processors have thermal registers");

    /* Threads that a guest is told are of one core need not be so on the host. */
    bool each_cpu =
        identity_is_guest(&machine->identity) && machine->cpu_count > machine->core_count;
    bool any_valid = false;
    enum scope_kind finest = each_cpu ? SCOPE_CPU : SCOPE_CORE;
    int status;
    if ((status = msr_files_open(&self->files, context)) < 0 ||
        (status = add_thermometers(context, self, finest, &any_valid)) < 0 ||
        (status = add_thermometers(context, self, SCOPE_DIE, &any_valid)) < 0 || any_valid)
        return status;
    bool has_target = !isnan(thermal_target_read(self->files.first_open).tjmax_c);
    return msr_unavailable(context, &self->files,
                           has_target ? MSR_THERM_STATUS : MSR_TEMPERATURE_TARGET);
}

static bool is_needed(const struct slot *slot)
{
    return slot && slot->needed;
}

static void raise_to(struct slot *slot, double value)
{
    if (is_needed(slot))
        slot_set(slot, slot->known ? fmax(gauge_value(slot->word), value) : value);
}

static void msr_thermal_sample(struct source_context *context, void *state)
{
    (void)context;
    struct msr_thermal *self = state;
    for (const struct thermometer *meter = self->items; meter < self->items + self->count;
         meter++) {
        slot_set(meter->limit, meter->target.limit_c);
        if (!is_needed(meter->temp) && !is_needed(meter->throttle) && !is_needed(meter->cpu_temp))
            continue;
        uint64_t status;
        double temp_c = read_thermometer(self, meter, &status);
        raise_to(meter->temp, temp_c);
        raise_to(meter->cpu_temp, temp_c);
        if (status != 0)
            raise_to(meter->throttle, status & THERMAL_TOO_HOT ? 100 : 0);
    }
}

static void msr_thermal_close(void *state)
{
    struct msr_thermal *self = state;
    msr_files_close(&self->files);
    free(self->items);
}

const struct source msr_thermal_source = {
    .name = "msr-thermal",
    .summary = "temperatures and live throttling, from Intel's thermal registers",
    .supplies = "*.temp_c *.temp_limit_c *.thermal_throttle_pct",
    .silence = "the reading was marked invalid, or the CPU is offline",
    /* Each read interrupts a CPU, and waits for it to wake. */
    .speed = SOURCE_SLOW,
    .shortest_period_ns = 100 * MILLISECOND,
    .state_size = sizeof(struct msr_thermal),
    .open = msr_thermal_open,
    .sample = msr_thermal_sample,
    .close = msr_thermal_close,
};
