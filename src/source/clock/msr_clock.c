/* The real clock from APERF and MPERF, read as registers. */
#include "base/clock.h"
#include "base/sysroot.h"
#include "machine/base_clock.h"
#include "source/clock/clock_feedback.h"
#include "source/common/msr_files.h"
#include "source/source.h"

#include <stdlib.h>

/* Cycles that pass between the two reads count for one register only, so a slow pair is retaken. */
enum { PAIR_ATTEMPTS = 3 };
#define QUICK_PAIR (100 * MICROSECOND)

struct msr_clock {
    struct msr_files files;
    struct clock_feedback *cpus;
};

static bool read_pair(struct msr_file *file, struct feedback *totals)
{
    int64_t quickest_ns = INT64_MAX;
    for (int i = 0; i < PAIR_ATTEMPTS && quickest_ns > QUICK_PAIR; i++) {
        struct feedback pair;
        int64_t began_ns = monotonic_ns();
        if (msr_read(file, MSR_MPERF, &pair.reference) < 0 ||
            msr_read(file, MSR_APERF, &pair.delivered) < 0)
            return false;
        int64_t took_ns = monotonic_ns() - began_ns;
        if (took_ns < quickest_ns) {
            quickest_ns = took_ns;
            *totals = pair;
        }
    }
    return true;
}

/* A read makes a real CPU run, so its counter cannot be the same twice. */
static bool counts(struct msr_file *file, uint32_t address)
{
    uint64_t value = msr_value(file, address);
    return value != 0 && (!sysroot_is_live() || msr_value(file, address) != value);
}

/* A hypervisor may return constants; then leave the meters to a source that works. */
static int require_counting(struct source_context *context, struct msr_files *files,
                            uint32_t address)
{
    for (size_t i = 0; i < context->machine->cpu_count; i++)
        if (counts(&files->cpus[i], address))
            return 0;
    return msr_unavailable(context, files, address);
}

static int msr_clock_open(struct source_context *context, void *state)
{
    struct msr_clock *self = state;
    const struct machine *machine = context->machine;
    int status;
    if ((status = msr_files_open(&self->files, context)) < 0 ||
        (status = msr_require_advancing(context, &self->files, MSR_MPERF)) < 0 ||
        (status = require_counting(context, &self->files, MSR_MPERF)) < 0 ||
        (status = require_counting(context, &self->files, MSR_APERF)) < 0)
        return status;
    double reference_mhz =
        mperf_mhz(machine, &machine->cpus[self->files.first_open - self->files.cpus]);
    if (reference_mhz == 0)
        return source_unavailable(context, -ENODATA, "mount /proc",
                                  "the base clock is unknown, and APERF gives only a ratio to it");
    if (!(self->cpus = calloc(machine->cpu_count, sizeof *self->cpus)))
        return fail_no_memory();

    for (size_t i = 0; i < machine->cpu_count; i++) {
        uint64_t value;
        if (meter_is_wanted(context, SCOPE(CPU, machine->cpus[i].id), "clock_mhz") &&
            msr_read(&self->files.cpus[i], MSR_MPERF, &value) == 0)
            clock_feedback_declare(&self->cpus[i], context, &machine->cpus[i], reference_mhz);
        else
            msr_close(&self->files.cpus[i]);
    }
    return 0;
}

static void msr_clock_sample(struct source_context *context, void *state)
{
    struct msr_clock *self = state;
    for (size_t i = 0; i < context->machine->cpu_count; i++) {
        struct feedback totals;
        if (self->cpus[i].slots.cycles)
            clock_feedback_update(&self->cpus[i], context,
                                  read_pair(&self->files.cpus[i], &totals) ? &totals : NULL);
    }
}

static void msr_clock_close(void *state)
{
    struct msr_clock *self = state;
    msr_files_close(&self->files);
    free(self->cpus);
}

const struct source msr_clock_source = {
    .name = "msr",
    .summary = "the real clock, from the APERF and MPERF registers",
    .supplies = "*.clock_mhz",
    .silence = "the CPU was idle or offline",
    /* Each read interrupts a CPU, and waits for it to wake. */
    .speed = SOURCE_SLOW,
    .shortest_period_ns = 10 * MILLISECOND,
    .state_size = sizeof(struct msr_clock),
    .open = msr_clock_open,
    .sample = msr_clock_sample,
    .close = msr_clock_close,
};
