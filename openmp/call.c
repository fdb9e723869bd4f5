#include "call.h"

#include "base/clock.h"
#include "dynamic.h"

#include <math.h>

#define OUTLOOK_LASTS SECOND
#define WATCH_EVERY   MILLISECOND /* of a region's time: the CPU clock takes a system call */

enum { USUAL_BLOCKTIME_MS = 200, SHORT_BLOCKTIME_MS = 2 };

/* Each thread that starts regions has a pool of workers to itself. */
static _Thread_local struct {
    struct region *shrunk_by; /* the last call's region, if that left workers out */
    unsigned team;            /* of that call */
    bool alone;               /* it is within a call that we have cut to one thread */
} host;

static void tally(const struct region *region, enum tally_kind which, int64_t amount)
{
    atomic_fetch_add_explicit(&region->row->tallies[which], amount, memory_order_relaxed);
}

/* Most calls change nothing, and a load is far cheaper than a store. */
static void show(atomic_uint *shown, unsigned value)
{
    if (*shown != value)
        *shown = value;
}

static void reach(struct roster_row *row, enum decision decision)
{
    if (row->decision < decision)
        row->decision = decision;
}

/* With Prony gone the pressure is unknown, which restores every team. */
static struct outlook outlook_for(const struct call *call)
{
    const struct roster *roster = call->region->roster;
    bool fresh = call->start_ns - roster->outlook_ns < OUTLOOK_LASTS;
    return (struct outlook){.pressure = fresh ? roster->pressure : PRESSURE_UNKNOWN,
                            .fewest = roster->fewest == 1 ? 1 : call->most,
                            .most = call->most};
}

static unsigned steer(struct call *call)
{
    struct region *region = call->region;
    call->watched = !region->last_ns || region->unwatched_ns + region->last_ns >= WATCH_EVERY;
    unsigned team = policy_limit(&region->policy, outlook_for(call));
    show(&region->row->most, call->most);
    show(&region->row->team, region->policy.settled);
    if (call->watched)
        show(&region->roster->latest, (unsigned)(region->row - region->roster->rows));
    return team;
}

/* While another thread of the program is in the same region, its decision holds for us too. */
static unsigned follow(const struct call *call)
{
    const struct roster_row *row = call->region->row;
    unsigned team = row->team;
    bool applies = row->most == call->most && outlook_for(call).pressure > PRESSURE_LOW;
    return applies && team > 0 && team < call->most ? team : call->most;
}

static void do_nothing(void *data)
{
    (void)data;
}

/* libgomp ends the threads that a team leaves out, so the next larger team must create them. An
 * empty region does that apart, where its cost can be charged to the region that caused it. */
static void regather(const struct call *call, const struct runtime *runtime)
{
    typedef void parallel(void (*body)(void *), void *data, unsigned threads, unsigned flags);
    ((parallel *)runtime->GOMP_parallel)(do_nothing, NULL, call->team, 0);
    int64_t ns = monotonic_ns() - call->start_ns;
    tally(host.shrunk_by, TALLY_ADDED_NS, ns);
    if (host.shrunk_by != call->region)
        host.shrunk_by->debt_ns += ns;
}

/* libomp's idle threads spin for longer than a cut goes unchecked, and would never sleep. */
static void let_spare_threads_sleep(const struct runtime *runtime)
{
    if (runtime->kmp_get_blocktime && runtime->kmp_get_blocktime() == USUAL_BLOCKTIME_MS)
        runtime->kmp_set_blocktime(SHORT_BLOCKTIME_MS);
}

static void choose_team(struct call *call, const struct runtime *runtime)
{
    call->steers = !atomic_exchange_explicit(&call->region->row->steered, 1, memory_order_acquire);
    call->team = call->steers ? steer(call) : follow(call);
    call->num_threads = call->team < call->most ? call->team : 0;

    bool regathers = host.shrunk_by && call->team > host.team && runtime->dialect == DIALECT_GOMP;
    if (regathers)
        regather(call, runtime);
    if (call->region->row->team < call->most)
        let_spare_threads_sleep(runtime);
    host.shrunk_by = call->num_threads ? call->region : NULL;
    host.team = call->team;
    host.alone = call->team == 1;

    if (call->watched)
        call->start_cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    if (call->watched || regathers)
        call->start_ns = monotonic_ns();
}

static unsigned usual_team(const struct runtime *runtime)
{
    int wanted = runtime->omp_get_max_threads(), limit = runtime->omp_get_thread_limit();
    return (unsigned)(limit > 0 && limit < wanted ? limit : wanted);
}

/* Every region of a process has the same threads, so one file's thread-locals bind them all. */
static enum decision first_decision(const struct call *call, const struct runtime *runtime)
{
    static atomic_bool keeps_thread_locals;
    const struct region *region = call->region;
    if (region->row->whereabouts.has_thread_locals && !region->roster->may_lose_thread_locals &&
        !keeps_thread_locals)
        keeps_thread_locals = true;

    if (call->most <= 1)
        return DECISION_SINGLE;
    if (!team_may_shrink(runtime))
        return DECISION_NOT_DYNAMIC;
    /* A program that has turned dynamic teams on has given up those values itself. */
    if (keeps_thread_locals && !(runtime->omp_get_dynamic && runtime->omp_get_dynamic()))
        return DECISION_THREAD_LOCALS;
    return DECISION_UNTRIED;
}

void call_begin(struct call *call, struct site *site, struct origin origin, unsigned asked)
{
    const struct runtime *runtime = site->runtime;
    *call = (struct call){.num_threads = asked};
    if (!runtime->omp_get_active_level) /* older than OpenMP 3 */
        return;
    /* A team of one is no level of nesting, so a region within it would get the threads back. */
    if (host.alone && runtime->omp_get_max_active_levels() <= 1)
        call->num_threads = 1;
    if (host.alone || runtime->omp_get_active_level() > 0 ||
        !(call->region = region_of(site, origin)))
        return;

    struct roster_row *row = call->region->row;
    call->team = call->most = asked ? asked : usual_team(runtime);
    call->start_ns = monotonic_ns();
    enum decision decision = asked ? DECISION_EXPLICIT : first_decision(call, runtime);
    reach(row, decision);
    tally(call->region, TALLY_CALLS, 1);
    if (decision == DECISION_UNTRIED) {
        choose_team(call, runtime);
    } else if (row->decision < DECISION_UNTRIED) {
        show(&row->most, call->most);
        show(&row->team, call->most);
    }
}

/* A team on trial has no known slowdown yet, but the call beside it had all the threads. A check's
 * threads have only just woken, so a gain in speed counts only as far as the usual calls confirm.
 */
static double time_with_whole_team(const struct call *call, double ns)
{
    const struct region *region = call->region;
    if (call->steers && call->team != region->policy.settled)
        return (double)region->last_full_ns;
    return fmin(ns / (1 + region->row->slowdown), fmax(ns, region->usual_ns));
}

static void tally_cut(const struct call *call, int64_t ns)
{
    const struct region *region = call->region;
    tally(region, TALLY_CUT_NS, ns);
    tally(region, TALLY_PARKED_NS, ns * (call->most - call->team));
    tally(region, TALLY_ADDED_NS, ns - (int64_t)time_with_whole_team(call, (double)ns));
}

/* With the whole team, and not just for a test. */
static bool is_usual(const struct call *call)
{
    return call->region->policy.settled == call->most && !call->region->policy.tested;
}

/* Other threads' CPU time is booked a tick late, so a test's lone call tells little. */
static void tally_cpu(const struct call *call, int64_t ns)
{
    const struct region *region = call->region;
    int64_t cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID) - call->start_cpu_ns;
    bool cut = call->team < call->most;
    if (cut || is_usual(call)) {
        tally(region, cut ? TALLY_WATCHED_CUT_NS : TALLY_WATCHED_FULL_NS, ns);
        tally(region, cut ? TALLY_WATCHED_CUT_CPU_NS : TALLY_WATCHED_FULL_CPU_NS, cpu_ns);
    }
}

static void learn(const struct call *call, int64_t ns)
{
    struct region *region = call->region;
    struct policy *policy = &region->policy;
    region->unwatched_ns = call->watched ? 0 : region->unwatched_ns + ns;
    region->last_ns = ns;
    if (is_usual(call)) {
        double step = ((double)ns - region->usual_ns) / (double)++region->usual_calls;
        atomic_store_explicit(&region->usual_ns, region->usual_ns + step, memory_order_relaxed);
    }
    if (call->team == call->most)
        region->last_full_ns = ns;
    else if (region->debt_ns)
        ns += atomic_exchange(&region->debt_ns, 0);

    uint64_t cuts = policy->cuts, undos = policy->undos;
    policy_record(policy, 1, ns);
    atomic_store_explicit(&region->row->slowdown, policy->slowdown, memory_order_relaxed);
    if (policy->cuts != cuts || policy->undos != undos) {
        region->roster->cuts += (unsigned)(policy->cuts - cuts);
        region->roster->undos += (unsigned)(policy->undos - undos);
        reach(region->row, policy->cuts ? DECISION_THROTTLED : DECISION_KEPT);
        show(&region->row->team, policy->settled);
    }
}

void call_end(const struct call *call)
{
    if (!call->region)
        return;
    int64_t ns = monotonic_ns() - call->start_ns;
    host.alone = false;
    if (call->watched)
        tally_cpu(call, ns);
    tally(call->region, TALLY_NS, ns);
    if (call->team < call->most)
        tally_cut(call, ns);
    if (call->steers) {
        learn(call, ns);
        /* Hands the policy to whichever thread calls next. */
        atomic_store_explicit(&call->region->row->steered, 0, memory_order_release);
    }
}
