#include "interval.h"

#include "base/clock.h"

#include <math.h>
#include <stdlib.h>

#define CPU_SAMPLE_PERIOD MILLISECOND /* of region time; each is a system call */

/* Half of the choices are the full limit, so that throttling is often switched on and off. */
static unsigned random_limit(const struct call_interval *interval)
{
    static _Thread_local unsigned seed, choice;
    static _Thread_local int64_t chosen_ns;
    if (!chosen_ns)
        seed = interval->region->table->random_seed;
    if (interval->start_ns - chosen_ns >= RANDOM_PERIOD) {
        choice = (unsigned)rand_r(&seed);
        chosen_ns = interval->start_ns;
    }
    unsigned fewer = interval->max_limit - 1;
    return fewer > 0 && choice % 2 ? 1 + choice / 2 % fewer : interval->max_limit;
}

void interval_choose_limit(struct call_interval *interval)
{
    struct controller *controller = interval->controller;
    struct shared_table *table = interval->region->table;
    struct shared_row *row = interval->region->row;
    struct policy_input input = {.pressure = pressure_at(table, interval->start_ns),
                                 .min_workers = table->min_workers == 1 ? 1 : interval->max_limit,
                                 .max_workers = interval->max_limit};
    interval->limit = policy_limit(&controller->policy, input);
    if (table->random_seed)
        interval->limit = random_limit(interval);
    interval->samples_cpu =
        !controller->last_ns || controller->unsampled_ns + controller->last_ns >= CPU_SAMPLE_PERIOD;
    store_if_changed(&row->max_limit, interval->max_limit);
    store_if_changed(&row->limit, controller->policy.committed);
    if (interval->samples_cpu)
        store_if_changed(&table->latest, (unsigned)(row - table->rows));
}

void interval_start(struct call_interval *interval)
{
    if (interval->samples_cpu)
        interval->start_cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
}

/* Estimates the interval's time at the full limit. During a trial the slowdown is unknown, so the
 * adjacent full interval is used. Checks run on threads that have just woken, so a speed-up counts
 * only as far as the steady-state intervals confirm it. */
static double time_unthrottled(const struct call_interval *interval, double ns, double work)
{
    const struct controller *controller = interval->controller;
    double by_slowdown = ns / (1 + interval->region->row->slowdown);
    if (!controller || controller->steady_work == 0 || interval->is_transient)
        return fmin(by_slowdown, ns);
    if (interval->limit != controller->policy.committed)
        return work * controller->last_full_ns_per_work;
    return fmin(by_slowdown, fmax(ns, work * controller->steady_ns / controller->steady_work));
}

static void count_throttled_time(const struct call_interval *interval, int64_t ns, double work)
{
    struct shared_row *row = interval->region->row;
    add_to_counter(row, COUNTER_CUT_NS, ns);
    add_to_counter(row, COUNTER_PARKED_NS, ns * (interval->max_limit - interval->limit));
    add_to_counter(row, COUNTER_ADDED_NS,
                   ns - (int64_t)time_unthrottled(interval, (double)ns, work));
}

/* Whether the work has its full limit and is not under test. */
static bool is_steady(const struct call_interval *interval)
{
    const struct policy *policy = &interval->controller->policy;
    return interval->limit == interval->max_limit && policy->committed == interval->max_limit &&
           !policy->tested;
}

/* Other threads' CPU time is accounted up to a tick late, so a test's one interval is not used. */
static void count_cpu_time(const struct call_interval *interval, int64_t ns, bool is_cut)
{
    struct shared_row *row = interval->region->row;
    int64_t cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID) - interval->start_cpu_ns;
    if (is_cut || is_steady(interval)) {
        add_to_counter(row, is_cut ? COUNTER_SAMPLED_CUT_NS : COUNTER_SAMPLED_FULL_NS, ns);
        add_to_counter(row, is_cut ? COUNTER_SAMPLED_CUT_CPU_NS : COUNTER_SAMPLED_FULL_CPU_NS,
                       cpu_ns);
    }
}

/* What the report needs to say why a region was never tried. */
static void count_untried_time(const struct call_interval *interval, int64_t ns)
{
    struct shared_row *row = interval->region->row;
    enum pressure_level pressure = pressure_at(interval->region->table, interval->start_ns + ns);
    if (pressure == PRESSURE_UNKNOWN)
        add_to_counter(row, COUNTER_UNMETERED_NS, ns);
    else if (pressure < PRESSURE_POSSIBLE)
        add_to_counter(row, COUNTER_UNLOADED_NS, ns);
    if (ns > LONG_INTERVAL_NS)
        add_to_counter(row, COUNTER_LONG_INTERVAL_NS, ns);
}

static void record_history(const struct call_interval *interval, int64_t ns, double work,
                           bool was_applied)
{
    struct controller *controller = interval->controller;
    controller->unsampled_ns = interval->samples_cpu ? 0 : controller->unsampled_ns + ns;
    if (was_applied) /* or each stall would make the watchdog wait longer for the next */
        controller->last_ns = ns;
    if (is_steady(interval)) {
        controller->steady_ns += (double)ns;
        controller->steady_work += work;
    }
    if (interval->limit == interval->max_limit)
        controller->last_full_ns_per_work = (double)ns / work;
}

static enum region_decision decision_of(const struct call_interval *interval)
{
    const struct policy *policy = &interval->controller->policy;
    bool is_forced = interval->region->table->random_seed && interval->limit < interval->max_limit;
    if (is_forced || policy->committed < interval->max_limit)
        return DECISION_THROTTLED;
    if (policy->undos > 0)
        return DECISION_KEPT;
    return interval->max_limit > 1 ? DECISION_UNTRIED : DECISION_ONE_CPU;
}

static void update_policy(const struct call_interval *interval, int64_t ns, double work)
{
    struct parallel_region *region = interval->region;
    struct policy *policy = &interval->controller->policy;
    uint64_t cuts = policy->cuts, undos = policy->undos;
    if (interval->limit < interval->max_limit && region->restoring_ns)
        ns += atomic_exchange(&region->restoring_ns, 0);
    if (!region->table->random_seed)
        policy_record(policy, work, ns);
    atomic_store_explicit(&region->row->slowdown, policy->slowdown, memory_order_relaxed);
    if (policy->cuts != cuts || policy->undos != undos) {
        region->table->cuts += (unsigned)(policy->cuts - cuts);
        region->table->undos += (unsigned)(policy->undos - undos);
        store_if_changed(&region->row->limit, policy->committed);
    }
    raise_decision(region->row, decision_of(interval));
}

void interval_end(const struct call_interval *interval, int64_t ns, double work, bool was_applied)
{
    struct shared_row *row = interval->region->row;
    bool is_cut = interval->limit < interval->max_limit && was_applied;
    if (interval->samples_cpu)
        count_cpu_time(interval, ns, is_cut);
    add_to_counter(row, COUNTER_NS, ns);
    if (is_cut)
        count_throttled_time(interval, ns, work);
    if (!was_applied)
        add_to_counter(row, COUNTER_LIFTED_NS, ns);
    if (!interval->controller)
        return;

    if (row->decision <= DECISION_UNTRIED)
        count_untried_time(interval, ns);
    if (interval->is_transient && was_applied) {
        raise_decision(row, decision_of(interval));
        return;
    }
    record_history(interval, ns, work, was_applied);
    /* A limit that was lifted early must not pass its test, so assume perfect scaling. */
    update_policy(interval, was_applied ? ns : ns * interval->max_limit / interval->limit, work);
}
