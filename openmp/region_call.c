#include "region_call.h"

#include "base/clock.h"

#include <math.h>

#define PRESSURE_LIFETIME SECOND
#define CPU_SAMPLE_PERIOD MILLISECOND /* of region time; each is a system call */

enum { DEFAULT_BLOCKTIME_MS = 200, SHORT_BLOCKTIME_MS = 2 };

/* The runtime keeps a separate thread pool for each thread that starts regions. */
static _Thread_local struct {
    struct parallel_region *shrunk_by; /* the last call's region, if its team was reduced */
    unsigned team;                     /* of that call */
    bool serialized;                   /* inside a call that was reduced to one thread */
} this_thread;

static void add_to_counter(const struct parallel_region *region, enum region_counter which,
                           int64_t amount)
{
    atomic_fetch_add_explicit(&region->row->counters[which], amount, memory_order_relaxed);
}

/* Most calls change nothing, and a load is far cheaper than a store. */
static void store_if_changed(atomic_uint *field, unsigned value)
{
    if (*field != value)
        *field = value;
}

static void raise_decision(struct shared_row *row, enum region_decision decision)
{
    if (row->decision < decision)
        row->decision = decision;
}

/* If Prony has exited, the pressure is unknown, which restores every team. */
static struct policy_input policy_input_for(const struct region_call *call)
{
    const struct shared_table *table = call->region->table;
    bool fresh = call->start_ns - table->pressure_ns < PRESSURE_LIFETIME;
    return (struct policy_input){.pressure = fresh ? table->pressure : PRESSURE_UNKNOWN,
                                 .min_workers = table->min_workers == 1 ? 1 : call->max_threads,
                                 .max_workers = call->max_threads};
}

static unsigned consult_policy(struct region_call *call)
{
    struct parallel_region *region = call->region;
    call->samples_cpu =
        !region->last_ns || region->unsampled_ns + region->last_ns >= CPU_SAMPLE_PERIOD;
    unsigned team = policy_limit(&region->policy, policy_input_for(call));
    store_if_changed(&region->row->max_threads, call->max_threads);
    store_if_changed(&region->row->team, region->policy.committed);
    if (call->samples_cpu)
        store_if_changed(&region->table->latest, (unsigned)(region->row - region->table->rows));
    return team;
}

/* While another thread is in the same region, this call follows that thread's decision. */
static unsigned follow_owner(const struct region_call *call)
{
    const struct shared_row *row = call->region->row;
    unsigned team = row->team;
    bool applies =
        row->max_threads == call->max_threads && policy_input_for(call).pressure > PRESSURE_LOW;
    return applies && team > 0 && team < call->max_threads ? team : call->max_threads;
}

static void do_nothing(void *data)
{
    (void)data;
}

/* libgomp terminates the threads that a team leaves out, so the next larger team must create them.
 * An empty region does that separately, so that the cost is charged to the region that caused
 * it. */
static void respawn_threads(const struct region_call *call, const struct omp_runtime *runtime)
{
    typedef void parallel(void (*body)(void *), void *data, unsigned threads, unsigned flags);
    ((parallel *)runtime->GOMP_parallel)(do_nothing, NULL, call->team, 0);
    int64_t ns = monotonic_ns() - call->start_ns;
    add_to_counter(this_thread.shrunk_by, COUNTER_ADDED_NS, ns);
    if (this_thread.shrunk_by != call->region)
        this_thread.shrunk_by->respawn_ns += ns;
}

/* By default libomp's idle threads spin for longer than the time between checks, and never
 * sleep. */
static void let_spare_threads_sleep(const struct omp_runtime *runtime)
{
    if (runtime->kmp_get_blocktime && runtime->kmp_get_blocktime() == DEFAULT_BLOCKTIME_MS)
        runtime->kmp_set_blocktime(SHORT_BLOCKTIME_MS);
}

static void choose_team(struct region_call *call, const struct omp_runtime *runtime)
{
    call->owns_policy =
        !atomic_exchange_explicit(&call->region->row->policy_locked, 1, memory_order_acquire);
    call->team = call->owns_policy ? consult_policy(call) : follow_owner(call);
    call->num_threads = call->team < call->max_threads ? call->team : 0;

    bool respawns =
        this_thread.shrunk_by && call->team > this_thread.team && runtime->abi == ABI_GOMP;
    if (respawns)
        respawn_threads(call, runtime);
    if (call->region->row->team < call->max_threads)
        let_spare_threads_sleep(runtime);
    this_thread.shrunk_by = call->num_threads ? call->region : NULL;
    this_thread.team = call->team;
    this_thread.serialized = call->team == 1;

    if (call->samples_cpu)
        call->start_cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    if (call->samples_cpu || respawns)
        call->start_ns = monotonic_ns();
}

static unsigned default_team(const struct omp_runtime *runtime)
{
    int wanted = runtime->omp_get_max_threads(), limit = runtime->omp_get_thread_limit();
    return (unsigned)(limit > 0 && limit < wanted ? limit : wanted);
}

/* All regions of a process share their threads, so thread-locals in one object affect them all. */
static enum region_decision first_decision(const struct region_call *call,
                                           const struct omp_runtime *runtime)
{
    static atomic_bool keeps_thread_locals;
    const struct parallel_region *region = call->region;
    if (region->row->location.has_thread_locals && !region->table->may_lose_thread_locals &&
        !keeps_thread_locals)
        keeps_thread_locals = true;

    if (call->max_threads <= 1)
        return DECISION_SINGLE;
    if (!team_may_shrink(runtime))
        return DECISION_NOT_DYNAMIC;
    /* A program that enables dynamic teams cannot rely on those values anyway. */
    if (keeps_thread_locals && !(runtime->omp_get_dynamic && runtime->omp_get_dynamic()))
        return DECISION_THREAD_LOCALS;
    return DECISION_UNTRIED;
}

void call_begin(struct region_call *call, struct call_site *site, struct region_origin origin,
                unsigned requested)
{
    const struct omp_runtime *runtime = site->runtime;
    *call = (struct region_call){.num_threads = requested};
    if (!runtime->omp_get_active_level) /* older than OpenMP 3 */
        return;
    /* A team of one is not an active level, so a nested region would get all the threads. */
    if (this_thread.serialized && runtime->omp_get_max_active_levels() <= 1)
        call->num_threads = 1;
    if (this_thread.serialized || runtime->omp_get_active_level() > 0 ||
        !(call->region = region_of(site, origin)))
        return;

    struct shared_row *row = call->region->row;
    call->team = call->max_threads = requested ? requested : default_team(runtime);
    call->start_ns = monotonic_ns();
    enum region_decision decision = requested ? DECISION_EXPLICIT : first_decision(call, runtime);
    raise_decision(row, decision);
    add_to_counter(call->region, COUNTER_CALLS, 1);
    if (decision == DECISION_UNTRIED) {
        choose_team(call, runtime);
    } else if (row->decision < DECISION_UNTRIED) {
        store_if_changed(&row->max_threads, call->max_threads);
        store_if_changed(&row->team, call->max_threads);
    }
}

/* Estimates the call's time with the full team. During a trial the slowdown is unknown, so the
 * adjacent full call is used. Checks run on threads that have just woken, so a speed-up counts only
 * as far as the steady-state calls confirm it. */
static double time_with_full_team(const struct region_call *call, double ns)
{
    const struct parallel_region *region = call->region;
    if (call->owns_policy && call->team != region->policy.committed)
        return (double)region->last_full_ns;
    return fmin(ns / (1 + region->row->slowdown), fmax(ns, region->steady_ns));
}

static void count_reduced_call(const struct region_call *call, int64_t ns)
{
    const struct parallel_region *region = call->region;
    add_to_counter(region, COUNTER_CUT_NS, ns);
    add_to_counter(region, COUNTER_PARKED_NS, ns * (call->max_threads - call->team));
    add_to_counter(region, COUNTER_ADDED_NS, ns - (int64_t)time_with_full_team(call, (double)ns));
}

/* Whether the region has its full team and is not under test. */
static bool is_steady(const struct region_call *call)
{
    return call->region->policy.committed == call->max_threads && !call->region->policy.tested;
}

/* Other threads' CPU time is accounted up to a tick late, so a test's single call is not used. */
static void count_cpu_time(const struct region_call *call, int64_t ns)
{
    const struct parallel_region *region = call->region;
    int64_t cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID) - call->start_cpu_ns;
    bool cut = call->team < call->max_threads;
    if (cut || is_steady(call)) {
        add_to_counter(region, cut ? COUNTER_SAMPLED_CUT_NS : COUNTER_SAMPLED_FULL_NS, ns);
        add_to_counter(region, cut ? COUNTER_SAMPLED_CUT_CPU_NS : COUNTER_SAMPLED_FULL_CPU_NS,
                       cpu_ns);
    }
}

static void update_policy(const struct region_call *call, int64_t ns)
{
    struct parallel_region *region = call->region;
    struct policy *policy = &region->policy;
    region->unsampled_ns = call->samples_cpu ? 0 : region->unsampled_ns + ns;
    region->last_ns = ns;
    if (is_steady(call)) {
        double step = ((double)ns - region->steady_ns) / (double)++region->steady_calls;
        atomic_store_explicit(&region->steady_ns, region->steady_ns + step, memory_order_relaxed);
    }
    if (call->team == call->max_threads)
        region->last_full_ns = ns;
    else if (region->respawn_ns)
        ns += atomic_exchange(&region->respawn_ns, 0);

    uint64_t cuts = policy->cuts, undos = policy->undos;
    policy_record(policy, 1, ns);
    atomic_store_explicit(&region->row->slowdown, policy->slowdown, memory_order_relaxed);
    if (policy->cuts != cuts || policy->undos != undos) {
        region->table->cuts += (unsigned)(policy->cuts - cuts);
        region->table->undos += (unsigned)(policy->undos - undos);
        raise_decision(region->row, policy->cuts ? DECISION_THROTTLED : DECISION_KEPT);
        store_if_changed(&region->row->team, policy->committed);
    }
}

void call_end(const struct region_call *call)
{
    if (!call->region)
        return;
    int64_t ns = monotonic_ns() - call->start_ns;
    this_thread.serialized = false;
    if (call->samples_cpu)
        count_cpu_time(call, ns);
    add_to_counter(call->region, COUNTER_NS, ns);
    if (call->team < call->max_threads)
        count_reduced_call(call, ns);
    if (call->owns_policy) {
        update_policy(call, ns);
        /* Release: publishes the policy to the next thread that locks it. */
        atomic_store_explicit(&call->region->row->policy_locked, 0, memory_order_release);
    }
}
