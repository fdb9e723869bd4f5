/* One trigger. Each worker owes an equal share of the count, and steers by its own counter. */
#include "load/load.h"
#include "load/registry.h"
#include "load/witness.h"

#include <math.h>
#include <stdlib.h>
#include <sys/resource.h>

/* What a turn of the loop below and a sleep cause by themselves, where nothing counts them. */
static const double per_turn[PRONY_MAX_EVENTS] = {[PRONY_INSTRUCTIONS] = 200};
static const double per_sleep[PRONY_MAX_EVENTS] = {
    [PRONY_INSTRUCTIONS] = 200,
    [PRONY_CONTEXT_SWITCHES] = 1,
    [PRONY_INTERRUPTS] = 1,
    [PRONY_SYSCALLS] = 1,
};

struct share {
    double target, counted, expected;
    const char *counted_by;
};

struct single {
    struct prony_load *load;
    size_t event;
    uint64_t count;
    const char *globs[2];
    struct share shares[];
};

struct helm {
    struct worker *worker;
    const struct prony_load *load;
    struct share share;
    struct witness witness;
    double origin, overhead;
    double batch; /* as many events as take about a slice */
};

static double read_counter(struct helm *helm)
{
    const struct armed *armed = helm->worker->armed;
    if (armed->trigger->count)
        return armed->trigger->count(armed->state);
    witness_read(&helm->witness);
    double sharers = armed->event == PRONY_INTERRUPTS ? (double)helm->load->crew.plan.workers : 1;
    return helm->witness.totals[armed->event] / sharers;
}

static double progress(struct helm *helm)
{
    struct share *share = &helm->share;
    share->expected = (double)helm->worker->armed->fired + helm->overhead;
    if (share->counted_by && isnan(share->counted = read_counter(helm) - helm->origin))
        share->counted_by = NULL;
    return share->counted_by ? believable(share->counted, share->expected) : share->expected;
}

static int fire_batch(struct helm *helm, double count, int64_t start_ns)
{
    int status = armed_fire(helm->worker->armed, (uint64_t)ceil(fmin(count, helm->batch)));
    int64_t spent_ns = monotonic_ns() - start_ns;
    if (spent_ns < WORK_SLICE && count >= helm->batch && helm->batch < UINT32_MAX)
        helm->batch *= 2;
    else if (spent_ns > 4 * WORK_SLICE && helm->batch > 1)
        helm->batch /= 2;
    return status;
}

/* With a counter, it takes half of what is left each time, and so closes in from below. */
static int fire_at_once(struct helm *helm)
{
    int status = 0;
    for (double left; status == 0 && crew_is_running(helm->worker->crew) &&
                      (left = helm->share.target - progress(helm)) >= 0.5;) {
        status = fire_batch(helm, helm->share.counted_by ? left / 2 : left, monotonic_ns());
        helm->overhead += per_turn[helm->worker->armed->event];
    }
    return status;
}

/* What is due follows from the time since the start, so an error in one slice is made good in the
 * next. */
static int fire_paced(struct helm *helm)
{
    struct crew *crew = helm->worker->crew;
    size_t event = helm->worker->armed->event;
    double target = helm->share.target, ns_per_event = (double)helm->load->duration_ns / target;
    for (double done; crew_is_running(crew) && target - (done = progress(helm)) >= 0.5;) {
        int64_t now_ns = monotonic_ns();
        double due = fmin(target, (double)(now_ns + WORK_SLICE - crew->start_ns) / ns_per_event);
        double owed = fmax(0, round(due - done));
        bool catches_up = owed <= helm->batch;
        int status = owed > 0 ? fire_batch(helm, owed, now_ns) : 0;
        if (status < 0)
            return status;
        helm->overhead += per_turn[event];

        int64_t next_ns = crew->start_ns + (int64_t)((done + owed + 0.5) * ns_per_event);
        next_ns = next_ns > now_ns + WORK_SLICE ? next_ns : now_ns + WORK_SLICE;
        if (catches_up && done + owed < target && next_ns > monotonic_ns()) {
            crew_sleep(crew, next_ns);
            helm->overhead += per_sleep[event];
        }
    }
    return 0;
}

static int work_single(struct worker *worker, void *plan)
{
    struct single *single = plan;
    const struct prony_trigger *trigger = worker->armed->trigger;
    size_t workers = worker->crew->plan.workers;
    uint64_t target = single->count / workers + (worker->index < single->count % workers);
    struct helm helm = {
        worker, single->load, {.target = single->count ? (double)target : INFINITY}, .batch = 1};
    if (!trigger->count)
        witness_open(&helm.witness, &single->load->machine, RUSAGE_THREAD,
                     EVENT_BIT(single->event));
    helm.share.counted_by =
        trigger->count ? trigger->counted_by : helm.witness.counted_by[single->event];

    int status = 0;
    if (crew_await_start(worker)) {
        clock_ns(CLOCK_THREAD_CPUTIME_ID); /* which brings getrusage up to date */
        helm.origin = read_counter(&helm);
        status =
            single->load->duration_ns && single->count ? fire_paced(&helm) : fire_at_once(&helm);
        progress(&helm);
    }
    single->shares[worker->index] = helm.share;
    witness_close(&helm.witness);
    return status;
}

static int run_single(struct prony_load *load)
{
    const struct single *single = load->plan;
    crew_start(&load->crew);
    crew_sleep(&load->crew, load->crew.start_ns + load->duration_ns);
    int status = crew_finish(&load->crew, single->count ? load_deadline(load) : 0);

    struct prony_load_result result = {
        .target = single->count ? (double)single->count : NAN,
        .counted_by = single->shares[0].counted_by,
    };
    for (const struct share *share = single->shares; share < single->shares + load->crew.count;
         share++) {
        result.counted += share->counted;
        result.expected += share->expected;
        result.counted_by = share->counted_by ? result.counted_by : NULL;
    }
    load->outcomes[load->outcome_count++] = (struct load_outcome){result, single->event};
    return status;
}

static int plan_single(struct prony_load *load, size_t event, uint64_t count,
                       const struct prony_load_options *options)
{
    struct crew_plan plan = {
        .workers = options->workers ? options->workers : 1,
        .trigger_count = 1,
        .triggers = {{event,
                      {options->variant, options->pattern, options->cache, options->working_set}}},
        .work = work_single,
    };
    int status = trigger_check_setup(prony_trigger_at(event), &plan.triggers[0].setup);
    if (status < 0)
        return status;
    if ((count == 0 && !load->duration_ns) || count > INT64_MAX)
        return fail(-EINVAL, "the count must be from 1 to 9.2e18, or 0 with a duration");
    if (options->method || options->level_pct != 0)
        return fail(-EINVAL, "a method and a level are for a profile, and not for a trigger");

    struct single *single = calloc(1, sizeof *single + plan.workers * sizeof *single->shares);
    if (!single)
        return fail_no_memory();
    *single = (struct single){load, event, count, {meter_of_event(event)}};
    plan.context = load->plan = single;
    load->run = run_single;
    load->release = free;
    if (single->globs[0] && (status = load_sample(load, single->globs)) < 0)
        return status;
    return crew_open(&load->crew, &load->machine, &load->placement, &plan);
}

int prony_load_trigger(const char *event, uint64_t count, const struct prony_load_options *given,
                       struct prony_load **result)
{
    struct prony_load_options options;
    struct prony_load *load;
    int number = trigger_find(event), status = number;
    if (status < 0 || (status = load_new(given, &options, &load)) < 0)
        return status;
    return load_hand_over(load, plan_single(load, (size_t)number, count, &options), result);
}
