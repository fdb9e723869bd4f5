#include "profile/near_probe.h"

#include "machine/cpu_list.h"
#include "machine/memory_timing.h"
#include "source/common/probe_budget.h"
#include "source/memory/idle_latency.h"

#include <stdatomic.h>

#define CPU_BUDGET 0.002 /* includes the budget of the clock probe, which does not run here */

struct near_probe {
    struct memory_timer timer;
    struct slot *latency, *contention;
    struct probe_budget budget;
    double quiet_ns;
    int cpu;
};

static atomic_int program_cpu = NO_INDEX;

void near_probe_set_cpu(unsigned cpu)
{
    atomic_store_explicit(&program_cpu, (int)cpu, memory_order_relaxed);
}

static int near_probe_open(struct source_context *context, void *state)
{
    struct near_probe *self = state;
    int status = source_require_live(context);
    if (status < 0 || (status = memory_timer_open(&self->timer, context->machine, FULL_ROUND)) < 0)
        return status;
    self->latency = declare_gauge(context, SYSTEM_SCOPE, "mem_latency_ns");
    self->contention = declare_gauge(context, SYSTEM_SCOPE, "mem_contention_pct");
    self->quiet_ns = idle_latency_load();
    self->cpu = NO_INDEX;
    return 0;
}

static void near_probe_sample(struct source_context *context, void *state)
{
    struct near_probe *self = state;
    if (context->edge != EDGE_NONE ||
        !probe_budget_allows(&self->budget, context->now_ns, CPU_BUDGET))
        return;
    int cpu = atomic_load_explicit(&program_cpu, memory_order_relaxed);
    if (cpu != self->cpu)
        pin_thread((unsigned)(self->cpu = cpu));

    struct load_times times = memory_timer_round(&self->timer);
    if (times.floor_ns > 0) {
        slot_set(self->latency, times.mean_ns);
        slot_set(self->contention,
                 100 * (1 - uncontended_ns(times, self->quiet_ns) / times.mean_ns));
    }
}

static void near_probe_close(void *state)
{
    struct near_probe *self = state;
    memory_timer_close(&self->timer);
}

static const struct source base_source = {
    .name = "near-probe",
    .summary = "memory latency and contention, by timing loads on the program's CPU",
    .supplies = "system.mem_latency_ns system.mem_contention_pct",
    .quality = PRONY_PROBED,
    .speed = SOURCE_SLOW,
    .state_size = sizeof(struct near_probe),
    .open = near_probe_open,
    .sample = near_probe_sample,
    .close = near_probe_close,
};

struct source near_probe_source(int64_t period_ns)
{
    struct source source = base_source;
    source.shortest_period_ns = source.longest_period_ns = period_ns;
    return source;
}
