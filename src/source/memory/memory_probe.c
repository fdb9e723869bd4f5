/* Memory latency and contention, by timing loads of flushed lines. Contention is the share of a
 * load's time beyond what a quiet memory would need. */
#include "base/statistics.h"
#include "machine/cpu_list.h"
#include "machine/cpu_pauser.h"
#include "machine/memory_timing.h"
#include "source/common/probe.h"
#include "source/common/probe_budget.h"
#include "source/memory/idle_latency.h"
#include "source/memory/memory_pairs.h"

#include <sched.h>

enum {
    LOADS_PER_LEVEL = 12 * FULL_ROUND,
    ROUNDS_PER_PAIR = 2, /* while there is a suspect */
    ROUNDS_PER_IDLE_PAIR = 8,
    ROUNDS_PER_CPU = 4,
    ROUNDS_PER_VERDICT = LEAST_PAIRS * ROUNDS_PER_PAIR
};

/* A round costs more than the other experiments together, and its result varies less. Dense probing
 * takes one on every visit, since it must tell a run's phases apart by a few percent of latency. */
enum { VISITS_PER_ROUND = 3 };

/* With the clock probe's share, 0.2%. */
#define SHARE 0.001

struct memory_probe {
    struct memory_timer timer;
    struct slot *rounds, *load_time, *wait_time;
    struct probe_budget budget;
    size_t visits_per_round, visit_count, round_count;
    struct running_stats level;
    double quiet_ns;
    int64_t quiet_at_ns;
    bool found_quieter;

    /* Unused where it follows a subject. */
    struct memory_pairs pairs;
    struct cpu_times times;
    struct cpu_pauser pauser;
    struct slot *neighbour;
    double slowdown; /* as the pairs show it */
};

static int open_pairs(struct source_context *context, struct memory_probe *self)
{
    if (context->probe || context->machine->cpu_count < 2) {
        declare_absent(context, SYSTEM_SCOPE, "mem_neighbour_pct",
                       context->probe ? "it is probed only for the machine as a whole"
                                      : "it takes two CPUs to probe");
        return 0;
    }
    self->neighbour = declare_gauge(context, SYSTEM_SCOPE, "mem_neighbour_pct");
    int status = cpu_times_open(&self->times, context->machine);
    return status < 0 ? status : memory_pairs_open(&self->pairs, context->machine);
}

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
    self->visits_per_round = context->options->probe_densely ? 1 : VISITS_PER_ROUND;
    self->quiet_ns = idle_latency_load();
    self->quiet_at_ns = monotonic_ns();
    return open_pairs(context, self);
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
    return probe_budget_allows(&self->budget, context->now_ns, SHARE);
}

/* Returns the latency, or 0 where the timer is coarse or memory is emulated. */
static double take_round(struct memory_probe *self, int64_t now_ns)
{
    struct load_times times = memory_timer_round(&self->timer);
    self->round_count++;
    if (times.floor_ns <= 0)
        return 0;
    double needed_ns =
        fmin(uncontended_ns(times, self->quiet_ns), times.mean_ns / (1 + self->slowdown));
    slot_add(self->rounds, 1);
    slot_add(self->load_time, (uint64_t)(times.mean_ns * 1000));
    slot_add(self->wait_time, (uint64_t)((times.mean_ns - needed_ns) * 1000));
    update_idle_latency(self, times.mean_ns, now_ns);
    return times.mean_ns;
}

static void move_to(unsigned cpu)
{
    cpu_set_t allowed[MAX_CPUS / CPU_SETSIZE];
    if (sched_getaffinity(0, sizeof allowed, allowed) == 0 && pin_thread(cpu) == 0)
        sched_setaffinity(0, sizeof allowed, allowed);
}

static bool is_pair_due(const struct memory_probe *self)
{
    size_t rounds =
        memory_pairs_have_suspect(&self->pairs) ? ROUNDS_PER_PAIR : ROUNDS_PER_IDLE_PAIR;
    return self->round_count % rounds == 1;
}

static void complete_pair(const struct machine *machine, struct memory_probe *self,
                          double beside_ns)
{
    const struct cpu *here = machine_cpu(machine, (unsigned)sched_getcpu());
    if (!here || cpu_times_read(&self->times) < 0)
        return;
    size_t first = (size_t)(here - machine->cpus);
    int busy = memory_pairs_choose(&self->pairs, self->times.cpus, first);
    if (busy != NO_INDEX && cpu_pause(&self->pauser, machine->cpus[busy].id)) {
        struct load_times paused = memory_timer_round(&self->timer);
        if (cpu_resume(&self->pauser) && paused.floor_ns > 0)
            memory_pairs_add(&self->pairs, (size_t)busy, beside_ns, paused.mean_ns);
    }
    self->slowdown = memory_pairs_slowdown(&self->pairs);

    /* The scheduler wakes us on an idle CPU if there is one. If not, we pause whatever runs where
     * we are and cannot see its traffic, so we move on now and then. */
    if (busy != NO_INDEX && cpu_is_busy(&self->times.cpus[first]) &&
        self->round_count % ROUNDS_PER_CPU == 1)
        move_to(machine->cpus[busy].id);
}

static void memory_probe_visit(void *state, const struct probe_visit *visit)
{
    struct memory_probe *self = state;
    if (self->visit_count++ % self->visits_per_round == 0)
        take_round(self, visit->time_ns);
}

static void memory_probe_sample(struct source_context *context, void *state)
{
    struct memory_probe *self = state;
    double latency_ns =
        !context->probe && is_due(context, self) ? take_round(self, context->now_ns) : 0;
    if (latency_ns > 0 && self->pairs.cpus && context->edge == EDGE_NONE && is_pair_due(self))
        complete_pair(context->machine, self, latency_ns);

    if (context->edge == EDGE_FIRST && self->pairs.cpus)
        cpu_pauser_start(&self->pauser);
    if (context->edge == EDGE_LAST)
        cpu_pauser_stop(&self->pauser); /* a stopped sampler has no threads */

    if (self->round_count >= ROUNDS_PER_VERDICT)
        slot_set(self->neighbour, 100 * self->slowdown);
    slot_add(self->rounds, 0);
    slot_add(self->load_time, 0);
    slot_add(self->wait_time, 0);
}

static void memory_probe_close(void *state)
{
    struct memory_probe *self = state;
    if (self->found_quieter)
        idle_latency_save(self->quiet_ns);
    cpu_pauser_stop(&self->pauser);
    if (self->times.machine)
        cpu_times_close(&self->times);
    memory_pairs_close(&self->pairs);
    memory_timer_close(&self->timer);
}

const struct source memory_probe_source = {
    .name = "memory-probe",
    .summary = "memory latency and contention, by timing loads",
    .supplies = "system.mem_latency_ns system.mem_contention_pct system.mem_neighbour_pct",
    .silence =
        "the timer is too coarse to time one load, or it ran too briefly to find a neighbour",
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
