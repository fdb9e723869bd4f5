#include "region_call.h"

#include "base/clock.h"
#include "task_support.h"
#include "team_size.h"

/* Regions shorter than this share one policy, since repacking takes too long to do between them. */
#define SHORT_CALL MILLISECOND

/* A team's size is fixed during a call, so regions longer than this are always packed. */
#define LONG_CALL (250 * MILLISECOND)

/* A call is divided into intervals only after this time, because the work of whole calls varies
 * less. It may be measured in instructions if it usually lasts the second. */
#define WHOLE_CALL     (25 * MILLISECOND)
#define MONITORED_CALL (100 * MILLISECOND)

/* The shortest part of a call whose speed is measured. */
#define MIN_INTERVAL (10 * MILLISECOND)

/* After a change of limit within a call, threads move, and the host wakes earlier or later from
 * barriers. The steps of this time are not judged. */
#define SETTLING_TIME (2 * MILLISECOND)

/* The watchdog allows an interval this time, plus a multiple of the last one's. */
#define STALL_TIME (50 * MILLISECOND)
enum { STALL_FACTOR = 4, MEAN_CALLS = 256 };

static _Thread_local struct controller short_regions;

static unsigned min_of(unsigned a, unsigned b)
{
    return a < b ? a : b;
}

static enum throttling_method choose_method(const struct region_call *call, bool has_clause)
{
    const struct parallel_region *region = call->interval.region;
    bool may_shrink = team_may_shrink(region, call->runtime);
    bool is_long = region->mean_call_ns == 0 || region->mean_call_ns > LONG_CALL;
    return may_shrink && !has_clause && !is_long ? METHOD_TEAM_SIZE : METHOD_PACKING;
}

static struct controller *choose_controller(const struct region_call *call)
{
    struct parallel_region *region = call->interval.region;
    bool is_short = region->mean_call_ns > 0 && region->mean_call_ns < SHORT_CALL;
    struct controller *controller = call->method == METHOD_PACKING && is_short
                                        ? &short_regions
                                        : &region->controllers[call->measure];
    if (controller->method != call->method)
        *controller = (struct controller){.method = call->method,
                                          .policy = policy_new(region->table->max_slowdown)};
    return controller;
}

/* A search over CPUs, not threads, lets an oversubscribed team reach its best count. Returns the
 * limit for packing_set(). */
static unsigned choose_limit(struct region_call *call, int64_t now_ns)
{
    struct call_interval *interval = &call->interval;
    bool packs = call->method == METHOD_PACKING;
    unsigned cpus = call->packing->cpu_count ? call->packing->cpu_count : 1;
    interval->start_ns = now_ns;
    interval->max_limit = packs ? min_of(call->max_threads, cpus) : call->max_threads;
    interval_choose_limit(interval);

    bool is_limited = interval->limit < interval->max_limit;
    call->was_limited |= is_limited;
    if (!packs || !is_limited)
        return 0;
    call->packing->deadline_ns = now_ns + STALL_TIME + STALL_FACTOR * interval->controller->last_ns;
    return interval->limit;
}

/* Repacking for a test is not part of either side's speed. Packing at every call, after another
 * region, is a cost of the lower limit, and so is unpacking for that other region. */
static void begin_first_interval(struct region_call *call)
{
    static _Thread_local struct parallel_region *last_region;
    struct call_interval *interval = &call->interval;
    struct parallel_region *previous = last_region ? last_region : interval->region;
    unsigned limit = choose_limit(call, call->start_ns);
    bool is_test = interval->limit != interval->controller->last_limit;
    bool unpacks = !limit && call->packing->limit > 0;
    last_region = interval->region;
    interval->controller->last_limit = interval->limit;

    if (unpacks)
        packing_spread(call->packing);
    else
        packing_set(call->packing, call->runtime, limit, call->max_threads);
    if (unpacks || (limit && is_test)) {
        interval->start_ns = monotonic_ns();
        int64_t ns = interval->start_ns - call->start_ns;
        add_to_counter((is_test ? interval->region : previous)->row, COUNTER_ADDED_NS, ns);
        if (!is_test)
            previous->restoring_ns += ns;
    }
}

static void begin_next_interval(struct region_call *call, int64_t now_ns)
{
    struct call_interval *interval = &call->interval;
    unsigned limit = choose_limit(call, now_ns);
    interval->controller->last_limit = interval->limit;
    interval->is_transient = limit != call->packing->limit;
    packing_set(call->packing, call->runtime, limit, call->max_threads);
    interval_start(interval);
}

/* The shared policy measures the work of a call by how long that region usually takes. */
static void end_interval(struct region_call *call, int64_t now_ns, double work)
{
    const struct call_interval *interval = &call->interval;
    if (interval->controller == &short_regions)
        work = interval->region->mean_call_ns;
    bool was_applied = call->method != METHOD_PACKING || interval->limit == interval->max_limit ||
                       call->packing->limit == interval->limit;
    interval_end(interval, now_ns - interval->start_ns, work, was_applied);
}

/* For an interval whose work was not measured to its end. */
static void abandon_interval(struct region_call *call, int64_t now_ns)
{
    call->interval.is_transient = true;
    end_interval(call, now_ns, 0);
}

static void note_instructions(void *call, double instructions)
{
    int64_t now_ns = monotonic_ns();
    end_interval(call, now_ns, instructions);
    begin_next_interval(call, now_ns);
}

static void measure_by(void *context, enum progress_measure measure)
{
    struct region_call *call = context;
    if (call->measure == measure)
        return;
    int64_t now_ns = monotonic_ns();
    abandon_interval(call, now_ns);
    call->row->measure = call->measure = measure;
    call->interval.controller = choose_controller(call);
    call->steps = 0;
    begin_next_interval(call, now_ns);
    call->interval.is_transient = true;
}

/* A host can start a second outermost call, inside a team of one or a team of another runtime. Both
 * calls use its packing, which only one thread may change, so the first loses its monitor. */
static _Thread_local struct call_monitor *running_monitor;

static void stop_monitor(void)
{
    if (running_monitor)
        monitor_stop(running_monitor);
    running_monitor = NULL;
}

static void start_monitor(struct region_call *call)
{
    call->monitor = (struct call_monitor){.measure_by = measure_by,
                                          .note_instructions = note_instructions,
                                          .call = call,
                                          .table = call->interval.region->table,
                                          .packing = call->packing,
                                          .max_threads = call->max_threads,
                                          .first_measure = call->measure,
                                          .period_ns = MIN_INTERVAL,
                                          .last_report_ns = call->start_ns};
    monitor_start(&call->monitor);
    running_monitor = call->monitor.is_running ? &call->monitor : NULL;
}

static bool needs_monitor(const struct region_call *call)
{
    const struct parallel_region *region = call->interval.region;
    return call->method == METHOD_PACKING && !region->table->lacks_pmu &&
           (region->mean_call_ns == 0 || region->mean_call_ns > MONITORED_CALL);
}

/* A call starts with the measure that the last one ended with. */
static void govern(struct region_call *call)
{
    struct call_interval *interval = &call->interval;
    struct shared_row *row = interval->region->row;
    if (needs_monitor(call) && row->measure == PROGRESS_INSTRUCTIONS)
        call->measure = PROGRESS_INSTRUCTIONS;
    interval->is_transient = call->measure == PROGRESS_INSTRUCTIONS;
    interval->controller = choose_controller(call);
    call->counts_steps = call->method == METHOD_PACKING && interval->controller != &short_regions;
    store_if_changed(&row->method, call->method);
    store_if_changed(&row->measure, call->measure);
    store_if_changed(&row->max_threads, call->max_threads);
    begin_first_interval(call);
}

/* While another host thread is in the same region, a dynamic team follows that thread's decision. A
 * fixed one is not packed, because the other team may have chosen the same CPUs. */
static void follow_other_host(struct region_call *call)
{
    const struct shared_table *table = call->interval.region->table;
    const struct shared_row *row = call->interval.region->row;
    unsigned team = row->limit;
    if (call->method == METHOD_TEAM_SIZE && row->method == METHOD_TEAM_SIZE && team > 0 &&
        row->max_limit == call->max_threads && pressure_at(table, call->start_ns) > PRESSURE_LOW)
        call->interval.limit = min_of(team, call->max_threads);
    packing_set(call->packing, call->runtime, 0, 0);
}

static void begin_outermost(struct region_call *call, struct parallel_region *region,
                            unsigned requested)
{
    struct shared_row *row = region->row;
    call->packing = packing_of_host(call->runtime);
    call->max_threads = requested ? requested : default_team_size(call->runtime);
    call->start_ns = monotonic_ns();
    call->interval = (struct call_interval){.region = region,
                                            .limit = call->max_threads,
                                            .max_limit = call->max_threads,
                                            .start_ns = call->start_ns};
    call->row = row;
    call->scheduler = FALLBACK_ONE_THREAD;
    add_to_counter(row, COUNTER_CALLS, 1);
    if (call->max_threads <= 1) {
        if (!row->max_threads)
            row->max_threads = 1;
        return;
    }

    stop_monitor();
    call->scheduler = choose_task_scheduler(region, call->runtime);
    call->method = choose_method(call, requested > 0);
    raise_decision(row, DECISION_ONE_CPU);
    if (!atomic_exchange_explicit(&row->policy_locked, 1, memory_order_acquire))
        govern(call);
    else
        follow_other_host(call);
    if (call->method == METHOD_TEAM_SIZE)
        call->num_threads = team_size_begin_call(&call->interval, call->runtime);
    interval_start(&call->interval);
    if (call->counts_steps && needs_monitor(call))
        start_monitor(call);
}

void call_begin(struct region_call *call, struct call_site *site, struct region_origin origin,
                unsigned requested)
{
    const struct omp_runtime *runtime = site->runtime;
    *call =
        (struct region_call){.runtime = runtime, .host = pthread_self(), .num_threads = requested};
    if (!runtime->omp_get_active_level) /* older than OpenMP 3 */
        return;
    /* A team of one is not an active level, so a nested region would get all the threads. */
    if (team_is_serialized() && runtime->omp_get_max_active_levels() <= 1)
        call->num_threads = 1;
    int level = runtime->omp_get_active_level();
    /* A nested team's new threads must not inherit a packed mask. */
    call->suspends_packing =
        level > 0 && level < runtime->omp_get_max_active_levels() && requested != 1;
    if (call->suspends_packing)
        packing_suspend();
    if (team_is_serialized() || level > 0)
        return;
    struct parallel_region *region = region_of(site, origin);
    if (region)
        begin_outermost(call, region, requested);
}

static bool is_interval_due(const struct region_call *call, int64_t now_ns)
{
    const struct call_interval *interval = &call->interval;
    int64_t ns = now_ns - interval->start_ns;
    if (interval->region->table->random_seed)
        return ns >= RANDOM_PERIOD;
    return ns >= (interval->is_transient ? SETTLING_TIME : MIN_INTERVAL) &&
           now_ns - call->start_ns >= WHOLE_CALL;
}

void call_note_steps(struct region_call *call, int64_t at_ns)
{
    atomic_store_explicit(&call->monitor.last_report_ns, at_ns, memory_order_relaxed);
    if (call->monitor.is_running && pthread_mutex_trylock(&call->monitor.lock) != 0)
        return;
    if (call->measure == PROGRESS_STEPS && is_interval_due(call, at_ns) && call->steps > 0) {
        end_interval(call, at_ns, (double)atomic_exchange(&call->steps, 0));
        begin_next_interval(call, at_ns);
        packing_confine_host(call->packing);
    }
    if (call->monitor.is_running)
        pthread_mutex_unlock(&call->monitor.lock);
}

static void update_mean_call(struct parallel_region *region, int64_t ns)
{
    region->timed_calls += region->timed_calls < MEAN_CALLS;
    double mean_ns = region->mean_call_ns;
    mean_ns += ((double)ns - mean_ns) / region->timed_calls;
    atomic_store_explicit(&region->mean_call_ns, mean_ns > 1 ? mean_ns : 1, memory_order_relaxed);
}

void call_end(struct region_call *call)
{
    struct parallel_region *region = call->interval.region;
    if (call->suspends_packing)
        packing_resume();
    if (!region)
        return;
    if (call->monitor.is_running)
        stop_monitor();
    int64_t now_ns = monotonic_ns();
    team_size_end_call();
    if (call->measure == PROGRESS_INSTRUCTIONS)
        abandon_interval(call, now_ns);
    else
        end_interval(call, now_ns, (double)call->steps + 1);
    packing_release_host(call->packing);
    if (call->interval.controller) {
        if (!call->was_limited || region->timed_calls == 0)
            update_mean_call(region, now_ns - call->start_ns);
        /* Release: publishes the controller to the next thread that locks it. */
        atomic_store_explicit(&region->row->policy_locked, 0, memory_order_release);
    }
}
