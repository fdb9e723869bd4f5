/* The real clock from APERF and MPERF, which perf's msr PMU reads with no msr device. */
#include "base/clock.h"
#include "machine/base_clock.h"
#include "source/clock/clock_feedback.h"
#include "source/common/perf_events.h"
#include "source/common/sensors.h"
#include "source/source.h"

#include <stdlib.h>

enum { APERF, MPERF, EVENTS };

struct aperf_clock {
    struct counters *counters;
    struct clock_feedback feedback;
};

struct perf_aperf {
    struct event events[EVENTS];
    struct aperf_clock *cpus;
    size_t cpu_count;
};

static int find_events(struct source_context *context, struct event events[EVENTS])
{
    struct pmu pmu;
    if (!identity_is_x86(&context->machine->identity))
        return source_unavailable(context, -ENOTSUP, "none is needed",
                                  "only x86 processors have APERF and MPERF");
    if (pmu_find("msr", &pmu) < 0 || event_on_pmu(&events[APERF], &pmu, "aperf") < 0 ||
        event_on_pmu(&events[MPERF], &pmu, "mperf") < 0)
        return sensor_missing(context, "APERF and MPERF counters", PMU_DIRECTORY "/msr",
                              "sudo modprobe msr, and run as root to read them as registers");
    /* Together, so that both are read at one instant. */
    events[APERF].group = events[MPERF].group = 1;
    return 0;
}

static int open_cpu(struct perf_aperf *self, const struct cpu *cpu, struct aperf_clock *clock)
{
    int status = counters_open(
        self->events, EVENTS, (struct counter_target){COUNT_CPU, .cpu = cpu->id}, &clock->counters);
    for (size_t i = 0; status == 0 && i < EVENTS; i++)
        status = counters_counts(clock->counters)[i].status;
    return status;
}

static bool read_delta(struct aperf_clock *clock, struct feedback *gain)
{
    if (!clock->feedback.slots.cycles)
        return false;
    const struct count *counts = counters_read(clock->counters);
    *gain = (struct feedback){.delivered = counts[APERF].rise, .reference = counts[MPERF].rise};
    return counts[APERF].known && counts[MPERF].known;
}

/* To read a CPU's counters is to run on it, so real ones have moved by then. */
static bool any_counter_advanced(struct perf_aperf *self)
{
    struct feedback gain;
    for (size_t i = 0; i < self->cpu_count; i++)
        if (read_delta(&self->cpus[i], &gain) && gain.reference > 0)
            return true;
    return false;
}

static int perf_aperf_open(struct source_context *context, void *state)
{
    struct perf_aperf *self = state;
    const struct machine *machine = context->machine;
    int status;
    if ((status = find_events(context, self->events)) < 0 ||
        (status = source_require_live(context)) < 0)
        return status;
    double reference_mhz = mperf_mhz(machine, &machine->cpus[0]);
    if (reference_mhz == 0)
        return source_unavailable(context, -ENODATA, "mount /proc",
                                  "the base clock, at which MPERF counts, is unknown");
    if (!(self->cpus = calloc(machine->cpu_count, sizeof *self->cpus)))
        return fail_no_memory();
    self->cpu_count = machine->cpu_count;

    bool any = false;
    for (size_t i = 0; i < self->cpu_count && status != -EACCES; i++) {
        const struct cpu *cpu = &machine->cpus[i];
        if (meter_is_wanted(context, SCOPE(CPU, cpu->id), "clock_mhz") &&
            (status = open_cpu(self, cpu, &self->cpus[i])) == 0) {
            clock_feedback_declare(&self->cpus[i].feedback, context, cpu, reference_mhz);
            any = true;
        }
    }
    if (any && identity_is_guest(&machine->identity) && !any_counter_advanced(self))
        return source_unavailable(context, -ENODATA, "use a bare-metal instance",
                                  "APERF and MPERF stand still in this virtual machine");
    return any || status == 0 ? 0 : perf_unavailable(context, status, true);
}

static void perf_aperf_sample(struct source_context *context, void *state)
{
    struct perf_aperf *self = state;
    struct feedback gain;
    for (size_t i = 0; i < self->cpu_count; i++)
        if (read_delta(&self->cpus[i], &gain))
            clock_feedback_add(&self->cpus[i].feedback, context, gain);
}

static void perf_aperf_close(void *state)
{
    struct perf_aperf *self = state;
    for (size_t i = 0; i < self->cpu_count; i++)
        counters_close(self->cpus[i].counters);
    free(self->cpus);
}

const struct source perf_aperf_source = {
    .name = "perf-aperf",
    .summary = "the real clock, from APERF and MPERF through perf",
    .supplies = "*.clock_mhz",
    .silence = "the CPU was idle throughout, or is offline",
    .shortest_period_ns = 100 * MICROSECOND,
    .state_size = sizeof(struct perf_aperf),
    .open = perf_aperf_open,
    .sample = perf_aperf_sample,
    .close = perf_aperf_close,
};
