/* Memory latency and contention, by timing loads of flushed lines. Contention is the share of a
 * load's time beyond what a quiet memory would need. */
#include "base/statistics.h"
#include "machine/cpu_list.h"
#include "machine/memory_timing.h"
#include "source/common/probe.h"
#include "source/common/probe_budget.h"
#include "source/memory/idle_latency.h"
#include "source/source.h"

#include <sched.h>

enum { LOADS_PER_LEVEL = 12 * FULL_ROUND, ROUNDS_PER_CPU = 4 };

/* A round costs more than the other experiments together, and its result varies less. */
enum { VISITS_PER_ROUND = 3 };

/* With the clock probe's share, 0.2%. */
#define SHARE 0.001

struct memory_probe {
    struct memory_timer timer;
    struct slot *rounds, *load_time, *wait_time;
    struct probe_budget budget;
    size_t visit_count, round_count, next_cpu;
    struct running_stats level;
    double quiet_ns;
    int64_t quiet_at_ns;
    bool found_quieter;
};

static int memory_probe_open(struct source_context *context, void *state)
{
    struct memory_probe *self = state;
    int status = source_require_live(context);
    if (status < 0)
        return status;
    if (!context->options->probe_subject)
        context->probe = NULL; /* it needs a thread of its own, to run beside the busy CPUs */
    size_t loads = context->probe ? SHORT_ROUND : FULL_ROUND;
    if ((status = memory_timer_open(&self->timer, context->machine, loads)) < 0)
        return source_unavailable(context, status, "none: it works on x86-64 and AArch64", "%s",
                                  error_text());

    self->rounds = declare_counter(context, SYSTEM_SCOPE, "mem_probe_rounds", 1);
    self->load_time = declare_counter(context, SYSTEM_SCOPE, "mem_probe_load_ns", 1e-3);
    self->wait_time = declare_counter(context, SYSTEM_SCOPE, "mem_probe_wait_ns", 1e-3);
    declare_ratio(context, SYSTEM_SCOPE, "mem_latency_ns", self->load_time, self->rounds, 1);
    declare_ratio(context, SYSTEM_SCOPE, "mem_contention_pct", self->wait_time, self->load_time,
                  100);
    self->quiet_ns = idle_latency_load();
    self->quiet_at_ns = monotonic_ns();
    return 0;
}

/* The scheduler wakes us on an idle CPU if there is one. If not, we pause whatever runs where we
 * are and cannot see its traffic, so we move on now and then. */
static void move_to_next_cpu(const struct machine *machine, struct memory_probe *self)
{
    cpu_set_t allowed[MAX_CPUS / CPU_SETSIZE];
    do
        self->next_cpu = (self->next_cpu + 1) % machine->cpu_count;
    while (self->next_cpu > 0 && !machine->cpus[self->next_cpu].allowed);

    const struct cpu *cpu = &machine->cpus[self->next_cpu];
    if (cpu->allowed && sched_getaffinity(0, sizeof allowed, allowed) == 0 &&
        pin_thread(cpu->id) == 0)
        sched_setaffinity(0, sizeof allowed, allowed);
}

static void update_idle_latency(struct memory_probe *self, double mean_ns, int64_t now_ns)
{
    self->quiet_ns = idle_latency_aged(self->quiet_ns, now_ns - self->quiet_at_ns);
    self->quiet_at_ns = now_ns;
    running_stats_add(&self->level, mean_ns);
    if (self->level.count * self->timer.loads < LOADS_PER_LEVEL)
        return;
    if (self->quiet_ns == 0 || self->level.mean < self->quiet_ns) {
        self->quiet_ns = self->level.mean;
        self->found_quieter = true;
    }
    self->level = (struct running_stats){0};
}

static bool is_due(const struct source_context *context, struct memory_probe *self)
{
    if (context->edge != EDGE_NONE) /* a run too short for a round gets one as it ends */
        return context->edge == EDGE_LAST && self->round_count == 0;
    if (!probe_budget_allows(&self->budget, context->now_ns, SHARE))
        return false;
    if (self->round_count % ROUNDS_PER_CPU == ROUNDS_PER_CPU - 1)
        move_to_next_cpu(context->machine, self);
    return true;
}

static void take_round(struct memory_probe *self, int64_t now_ns)
{
    struct load_times times = memory_timer_round(&self->timer);
    self->round_count++;
    if (times.floor_ns <= 0) /* the timer is coarse, or memory is emulated */
        return;
    double needed_ns = uncontended_ns(times, self->quiet_ns);
    slot_add(self->rounds, 1);
    slot_add(self->load_time, (uint64_t)(times.mean_ns * 1000));
    slot_add(self->wait_time, (uint64_t)((times.mean_ns - needed_ns) * 1000));
    update_idle_latency(self, times.mean_ns, now_ns);
}

static void memory_probe_visit(void *state, const struct probe_visit *visit)
{
    struct memory_probe *self = state;
    if (self->visit_count++ % VISITS_PER_ROUND == 0)
        take_round(self, visit->time_ns);
}

static void memory_probe_sample(struct source_context *context, void *state)
{
    struct memory_probe *self = state;
    if (!context->probe && is_due(context, self))
        take_round(self, context->now_ns);
    slot_add(self->rounds, 0);
    slot_add(self->load_time, 0);
    slot_add(self->wait_time, 0);
}

static void memory_probe_close(void *state)
{
    struct memory_probe *self = state;
    if (self->found_quieter)
        idle_latency_save(self->quiet_ns);
    memory_timer_close(&self->timer);
}

const struct source memory_probe_source = {
    .name = "memory-probe",
    .summary = "memory latency and contention, by timing loads",
    .supplies = "system.mem_latency_ns system.mem_contention_pct",
    .silence = "the timer is too coarse to time one load",
    .quality = PRONY_PROBED,
    .speed = SOURCE_SLOW,
    .shortest_period_ns = PROBE_SHORTEST_PERIOD,
    .longest_period_ns = PROBE_LONGEST_PERIOD,
    .probe = &(const struct probe){.visit = memory_probe_visit},
    .state_size = sizeof(struct memory_probe),
    .open = memory_probe_open,
    .sample = memory_probe_sample,
    .close = memory_probe_close,
};
