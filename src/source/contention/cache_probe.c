/* Contention for the cache: the share of some lines that are evicted from every level between a
 * visit to a busy CPU and its revisit. */
#include "machine/memory_timing.h"
#include "source/common/probe.h"

struct cache_probe {
    struct memory_timer timer;
    struct slot *time, *lost;
    struct probe_visit primed; /* the last visit */
    struct probe_reading evicted_share;
};

static int cache_probe_open(struct source_context *context, void *state)
{
    struct cache_probe *self = state;
    int status = source_require_live(context);
    if (status < 0)
        return status;
    if ((status = memory_timer_open(&self->timer, context->machine, CACHE_ROUND)) < 0)
        return source_unavailable(context, status, "none: it works on x86-64 and AArch64", "%s",
                                  error_text());

    self->time = declare_counter(context, SYSTEM_SCOPE, "cache_probe_time_s", 1e-6);
    self->lost = declare_counter(context, SYSTEM_SCOPE, "cache_probe_lost_s", 1e-6);
    declare_ratio(context, SYSTEM_SCOPE, "cache_contention_pct", self->lost, self->time, 100);
    return 0;
}

/* More lines are evicted over a longer time, so a late revisit is not comparable. */
static bool is_revisit(const struct probe_visit *first, const struct probe_visit *visit)
{
    return first->revisit_follows && first->cpu == visit->cpu &&
           visit->time_ns - first->time_ns < 3 * REVISIT_DELAY / 2;
}

static void cache_probe_visit(void *state, const struct probe_visit *visit)
{
    struct cache_probe *self = state;
    if (is_revisit(&self->primed, visit))
        self->evicted_share =
            (struct probe_reading){memory_timer_evicted_share(&self->timer), visit->time_ns};
    if (visit->revisit_follows)
        memory_timer_prime(&self->timer);
    self->primed = *visit;
}

static void cache_probe_account(void *state, size_t cpu, int64_t busy_ns, int64_t now_ns)
{
    struct cache_probe *self = state;
    (void)cpu;
    if (!probe_reading_is_fresh(self->evicted_share, now_ns))
        return;
    double busy_us = round((double)busy_ns / 1e3);
    slot_add(self->time, (uint64_t)busy_us);
    slot_add(self->lost, (uint64_t)(busy_us * self->evicted_share.value));
}

static void cache_probe_sample(struct source_context *context, void *state)
{
    struct cache_probe *self = state;
    (void)context;
    slot_add(self->time, 0);
    slot_add(self->lost, 0);
}

static void cache_probe_close(void *state)
{
    struct cache_probe *self = state;
    memory_timer_close(&self->timer);
}

const struct source cache_probe_source = {
    .name = "cache-probe",
    .summary = "contention for the cache, by timing loads of cached lines",
    .supplies = "system.cache_contention_pct",
    .silence = "no CPU was busy, or the run was too short to probe",
    .quality = PRONY_PROBED,
    .speed = SOURCE_SLOW,
    .shortest_period_ns = PROBE_SHORTEST_PERIOD,
    .longest_period_ns = PROBE_LONGEST_PERIOD,
    .probe = &(const struct probe){.needs_revisits = true,
                                   .visit = cache_probe_visit,
                                   .account = cache_probe_account},
    .state_size = sizeof(struct cache_probe),
    .open = cache_probe_open,
    .sample = cache_probe_sample,
    .close = cache_probe_close,
};
