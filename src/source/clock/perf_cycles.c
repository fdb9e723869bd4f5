/* The real clock from each CPU's cycle counter. */
#include "base/clock.h"
#include "machine/cpu_times.h"
#include "source/common/perf_events.h"
#include "source/source.h"

#include <stdlib.h>

enum { CYCLES, REFERENCE };

struct cycle_clock {
    struct counters *counters;
    struct clock_slots slots;
};

struct perf_cycles {
    struct event_list list;
    double reference_mhz; /* 0 where busy time must stand in for reference cycles */
    struct cpu_times times;
    struct cycle_clock *cpus;
    size_t cpu_count;
};

static int open_cpu(struct source_context *context, struct perf_cycles *self, size_t index)
{
    const struct cpu *cpu = &context->machine->cpus[index];
    struct cycle_clock *clock = &self->cpus[index];
    int status =
        counters_open(self->list.events, self->list.count,
                      (struct counter_target){COUNT_CPU, .cpu = cpu->id}, &clock->counters);
    if (status == 0 && (status = counters_counts(clock->counters)[CYCLES].status) == 0)
        clock->slots = declare_clock(context, cpu);
    return status;
}

static int perf_cycles_open(struct source_context *context, void *state)
{
    struct perf_cycles *self = state;
    const struct machine *machine = context->machine;

    /* Intel's reference cycles tick with the time-stamp counter, and only while the CPU is busy. */
    if (machine->identity.vendor == VENDOR_INTEL)
        self->reference_mhz = machine->identity.stated_mhz;
    int status;
    if ((status = source_require_live(context)) < 0 ||
        (status = event_list_add(
             &self->list, self->reference_mhz ? "{cycles,ref-cycles}" : "cycles", machine)) < 0)
        return status;
    if (!(self->cpus = calloc(machine->cpu_count, sizeof *self->cpus)))
        return fail_no_memory();
    self->cpu_count = machine->cpu_count;

    bool any = false;
    for (size_t i = 0; i < self->cpu_count && status != -EACCES && status != -ENOENT; i++) {
        if (!meter_is_wanted(context, SCOPE(CPU, machine->cpus[i].id), "clock_mhz"))
            continue;
        status = open_cpu(context, self, i);
        any |= status == 0;
    }
    if (any)
        return cpu_times_open(&self->times, machine);
    return status < 0 ? perf_unavailable(context, status, true) : 0;
}

/* The time that the cycles took; 0 where it cannot be told well. */
static uint64_t busy_ns(const struct perf_cycles *self, const struct count *counts,
                        const struct cpu_time *time)
{
    if (self->reference_mhz > 0 && counts[REFERENCE].known)
        return (uint64_t)((double)counts[REFERENCE].rise * 1e3 / self->reference_mhz);
    /* Busy time is sampled at the scheduler's tick, and is too rough for a CPU that mostly idles,
     * or for a few ticks. */
    bool enough = time->known && time->busy_us >= 50000 && 2 * time->busy_us >= time->total_us;
    return enough ? time->busy_us * 1000 : 0;
}

static void perf_cycles_sample(struct source_context *context, void *state)
{
    struct perf_cycles *self = state;
    cpu_times_read(&self->times);
    for (size_t i = 0; i < self->cpu_count; i++) {
        struct cycle_clock *clock = &self->cpus[i];
        const struct count *counts = clock->slots.cycles ? counters_read(clock->counters) : NULL;
        if (!counts || !counts[CYCLES].known)
            continue;
        uint64_t time_ns = busy_ns(self, counts, &self->times.cpus[i]);
        bool counts_now = context->edge != EDGE_FIRST && time_ns > 0 && counts[CYCLES].rise > 0;
        slot_add(clock->slots.cycles, counts_now ? counts[CYCLES].rise : 0);
        slot_add(clock->slots.time, counts_now ? time_ns : 0);
    }
}

static void perf_cycles_close(void *state)
{
    struct perf_cycles *self = state;
    for (size_t i = 0; i < self->cpu_count; i++)
        counters_close(self->cpus[i].counters);
    free(self->cpus);
    cpu_times_close(&self->times);
    event_list_free(&self->list);
}

const struct source perf_cycles_source = {
    .name = "perf-cycles",
    .summary = "the real clock, from each CPU's cycle counter",
    .supplies = "*.clock_mhz",
    .silence = "the CPU was not busy for long enough",
    .shortest_period_ns = 100 * MILLISECOND,
    .state_size = sizeof(struct perf_cycles),
    .open = perf_cycles_open,
    .sample = perf_cycles_sample,
    .close = perf_cycles_close,
};
