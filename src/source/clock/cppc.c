/* The real clock from ACPI's CPPC feedback counters: Arm's counterpart of APERF and MPERF. */
#include "base/clock.h"
#include "base/number.h"
#include "base/sysroot.h"
#include "machine/base_clock.h"
#include "source/clock/clock_feedback.h"
#include "source/common/sensors.h"
#include "source/source.h"

#include <stdlib.h>

#define CPPC_FILE(name) CPU_DIRECTORY "/cpu%u/acpi_cppc/" name

#define FIRMWARE_REMEDY "a firmware update may help"

/* Some firmware refreshes the counters only now and then. */
#define PATIENCE (50 * MILLISECOND)

struct cppc_clock {
    struct kernel_file file;
    struct clock_feedback feedback;
    uint64_t at_open; /* of the reference counter */
};

struct cppc {
    struct cppc_clock *cpus;
    size_t cpu_count;
};

/* The file reads "ref:R del:D". */
static bool read_totals(struct cppc_clock *clock, struct feedback *totals)
{
    char text[80];
    return kernel_file_text(&clock->file, text, sizeof text) == 0 &&
           field_u64(text, "ref", &totals->reference) &&
           field_u64(strstr(text, "del"), "del", &totals->delivered);
}

static double reference_mhz(const struct machine *machine, unsigned cpu)
{
    /* Intel's counters are APERF and MPERF, whose rate its whole-number levels only approximate. */
    if (machine->identity.vendor == VENDOR_INTEL && machine->identity.stated_mhz > 0)
        return mperf_mhz(machine, &machine->cpus[0]);

    int64_t nominal_mhz, nominal, reference;
    if (sysroot_number(&nominal_mhz, CPPC_FILE("nominal_freq"), cpu) < 0 ||
        sysroot_number(&nominal, CPPC_FILE("nominal_perf"), cpu) < 0 || nominal <= 0)
        return 0;
    /* Firmware that gives no reference level means the nominal one. */
    if (sysroot_number(&reference, CPPC_FILE("reference_perf"), cpu) < 0 || reference <= 0)
        reference = nominal;
    return (double)nominal_mhz * (double)reference / (double)nominal;
}

static int open_cpu(struct source_context *context, const struct cpu *cpu, struct cppc_clock *clock)
{
    struct feedback totals;
    int status = kernel_file_open(&clock->file, CPPC_FILE("feedback_ctrs"), cpu->id);
    if (status < 0)
        return status;
    if (!read_totals(clock, &totals) || totals.reference == 0)
        return fail(-ENODATA, "%s gives no counts", clock->file.path);
    double mhz = reference_mhz(context->machine, cpu->id);
    if (mhz <= 0)
        return fail(-ENODATA, "the firmware does not say how fast the CPPC counters run");
    clock_feedback_declare(&clock->feedback, context, cpu, mhz);
    clock->at_open = totals.reference;
    return 0;
}

/* A captured machine's counters never advance, so cpufreq must supply the clock. */
static bool any_counter_advances(struct cppc *self)
{
    for (int64_t waited_ns = 0; waited_ns < PATIENCE; waited_ns += MILLISECOND) {
        for (struct cppc_clock *clock = self->cpus; clock < self->cpus + self->cpu_count; clock++) {
            struct feedback totals;
            if (clock->feedback.slots.cycles && read_totals(clock, &totals) &&
                totals.reference != clock->at_open)
                return true;
        }
        sleep_until(monotonic_ns() + MILLISECOND);
    }
    return false;
}

static int cppc_open(struct source_context *context, void *state)
{
    struct cppc *self = state;
    const struct machine *machine = context->machine;
    unsigned first = machine->cpus[0].id;
    if (!sysroot_exists(CPPC_FILE("feedback_ctrs"), first))
        return sensor_missing(context, "CPPC feedback counters", CPU_DIRECTORY,
                              "turn on CPPC in the firmware's settings, if it is offered");
    if (!(self->cpus = calloc(machine->cpu_count, sizeof *self->cpus)))
        return fail_no_memory();
    self->cpu_count = machine->cpu_count;

    bool any = false;
    for (size_t i = 0; i < self->cpu_count; i++) {
        if (!meter_is_wanted(context, SCOPE(CPU, machine->cpus[i].id), "clock_mhz"))
            continue;
        int status = open_cpu(context, &machine->cpus[i], &self->cpus[i]);
        if (status < 0)
            sensor_failed(context, status, FIRMWARE_REMEDY);
        any |= status == 0;
    }
    if (!any)
        return sensor_outcome(context, any);
    if (!any_counter_advances(self))
        return source_unavailable(context, -ENODATA,
                                  sysroot_is_live() ? FIRMWARE_REMEDY : SYSROOT_REMEDY,
                                  "the CPPC feedback counters stand still");

    /* A wrap costs the interval that it falls in, so intervals must be short beside it. */
    int64_t wrap_s;
    if (sysroot_number(&wrap_s, CPPC_FILE("wraparound_time"), first) == 0 && wrap_s > 0 &&
        wrap_s < INT32_MAX)
        context->longest_period_ns = wrap_s * (SECOND / 10);
    return 0;
}

static void cppc_sample(struct source_context *context, void *state)
{
    struct cppc *self = state;
    struct feedback totals;
    for (struct cppc_clock *clock = self->cpus; clock < self->cpus + self->cpu_count; clock++)
        if (clock->feedback.slots.cycles)
            clock_feedback_update(&clock->feedback, context,
                                  read_totals(clock, &totals) ? &totals : NULL);
}

static void cppc_close(void *state)
{
    struct cppc *self = state;
    for (size_t i = 0; i < self->cpu_count; i++)
        kernel_file_close(&self->cpus[i].file);
    free(self->cpus);
}

const struct source cppc_source = {
    .name = "cppc",
    .summary = "the real clock, from the firmware's feedback counters",
    .supplies = "*.clock_mhz",
    .silence = "the CPU was idle throughout, or is offline",
    /* A read may wait on a mailbox to the firmware. */
    .speed = SOURCE_SLOW,
    .shortest_period_ns = 10 * MILLISECOND,
    .state_size = sizeof(struct cppc),
    .open = cppc_open,
    .sample = cppc_sample,
    .close = cppc_close,
};
