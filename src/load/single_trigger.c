/* A load of one trigger. Each worker takes an equal share of the count, with feedback from its own
 * counter. */
#include "load/event_counters.h"
#include "load/load.h"
#include "load/registry.h"

#include <math.h>
#include <stdlib.h>
#include <sys/resource.h>

/* The events that one loop iteration and one sleep cause, for use where there is no counter. */
static const double per_iteration[PRONY_MAX_EVENTS] = {[PRONY_INSTRUCTIONS] = 200};
static const double per_sleep[PRONY_MAX_EVENTS] = {
    [PRONY_INSTRUCTIONS] = 200,
    [PRONY_CONTEXT_SWITCHES] = 1,
    [PRONY_INTERRUPTS] = 1,
    [PRONY_SYSCALLS] = 1,
};

struct worker_share {
    double target, counted, expected;
    const char *counted_by;
};

struct single_trigger {
    struct prony_load *load;
    size_t event;
    uint64_t count;
    const char *globs[2];
    struct worker_share shares[];
};

struct rate_control {
    struct load_worker *worker;
    const struct prony_load *load;
    struct worker_share share;
    struct event_counters counters;
    double initial_count, overhead;
    double batch; /* the number of events that take about one WORK_SLICE */
};

static double read_counter(struct rate_control *control)
{
    const struct trigger_instance *instance = control->worker->instances;
    if (instance->trigger->count)
        return instance->trigger->count(instance->state);
    event_counters_read(&control->counters);
    double sharers =
        instance->event == PRONY_INTERRUPTS ? (double)control->load->pool.config.workers : 1;
    return control->counters.totals[instance->event] / sharers;
}

static double read_progress(struct rate_control *control)
{
    struct worker_share *share = &control->share;
    share->expected = (double)control->worker->instances->fired + control->overhead;
    if (share->counted_by && isnan(share->counted = read_counter(control) - control->initial_count))
        share->counted_by = NULL;
    return share->counted_by ? clamp_to_estimate(share->counted, share->expected) : share->expected;
}

static int fire_batch(struct rate_control *control, double count, int64_t start_ns)
{
    int status = trigger_instance_fire(control->worker->instances,
                                       (uint64_t)ceil(fmin(count, control->batch)));
    int64_t spent_ns = monotonic_ns() - start_ns;
    if (spent_ns < WORK_SLICE && count >= control->batch && control->batch < UINT32_MAX)
        control->batch *= 2;
    else if (spent_ns > 4 * WORK_SLICE && control->batch > 1)
        control->batch /= 2;
    return status;
}

/* With a counter, each batch is half of the remainder, so the count converges from below. */
static int fire_unpaced(struct rate_control *control)
{
    int status = 0;
    for (double left; status == 0 && worker_pool_is_running(control->worker->pool) &&
                      (left = control->share.target - read_progress(control)) >= 0.5;) {
        status = fire_batch(control, control->share.counted_by ? left / 2 : left, monotonic_ns());
        control->overhead += per_iteration[control->worker->instances->event];
    }
    return status;
}

/* The amount due is computed from the start time, so errors do not accumulate across slices. */
static int fire_paced(struct rate_control *control)
{
    struct worker_pool *pool = control->worker->pool;
    size_t event = control->worker->instances->event;
    double target = control->share.target,
           ns_per_event = (double)control->load->duration_ns / target;
    for (double done;
         worker_pool_is_running(pool) && target - (done = read_progress(control)) >= 0.5;) {
        int64_t now_ns = monotonic_ns();
        double due = fmin(target, (double)(now_ns + WORK_SLICE - pool->start_ns) / ns_per_event);
        double backlog = fmax(0, round(due - done));
        bool catches_up = backlog <= control->batch;
        int status = backlog > 0 ? fire_batch(control, backlog, now_ns) : 0;
        if (status < 0)
            return status;
        control->overhead += per_iteration[event];

        int64_t next_ns = pool->start_ns + (int64_t)((done + backlog + 0.5) * ns_per_event);
        next_ns = next_ns > now_ns + WORK_SLICE ? next_ns : now_ns + WORK_SLICE;
        if (catches_up && done + backlog < target && next_ns > monotonic_ns()) {
            worker_pool_sleep(pool, next_ns);
            control->overhead += per_sleep[event];
        }
    }
    return 0;
}

static int work_single(struct load_worker *worker, void *context)
{
    struct single_trigger *single = context;
    const struct prony_trigger *trigger = worker->instances->trigger;
    size_t workers = worker->pool->config.workers;
    uint64_t target = single->count / workers + (worker->index < single->count % workers);
    struct rate_control control = {
        worker, single->load, {.target = single->count ? (double)target : INFINITY}, .batch = 1};
    if (!trigger->count)
        event_counters_open(&control.counters, &single->load->machine, RUSAGE_THREAD,
                            EVENT_BIT(single->event));
    control.share.counted_by =
        trigger->count ? trigger->counted_by : control.counters.counted_by[single->event];

    int status = 0;
    if (worker_pool_await_start(worker)) {
        clock_ns(CLOCK_THREAD_CPUTIME_ID); /* which brings getrusage up to date */
        control.initial_count = read_counter(&control);
        status = single->load->duration_ns && single->count ? fire_paced(&control)
                                                            : fire_unpaced(&control);
        read_progress(&control);
    }
    single->shares[worker->index] = control.share;
    event_counters_close(&control.counters);
    return status;
}

static int run_single(struct prony_load *load)
{
    const struct single_trigger *single = load->state;
    worker_pool_start(&load->pool);
    worker_pool_sleep(&load->pool, load->pool.start_ns + load->duration_ns);
    int status = worker_pool_finish(&load->pool, single->count ? load_deadline(load) : 0);

    struct prony_load_result result = {
        .target = single->count ? (double)single->count : NAN,
        .counted_by = single->shares[0].counted_by,
    };
    for (const struct worker_share *share = single->shares;
         share < single->shares + load->pool.count; share++) {
        result.counted += share->counted;
        result.expected += share->expected;
        result.counted_by = share->counted_by ? result.counted_by : NULL;
    }
    load->outcomes[load->outcome_count++] = (struct load_outcome){result, single->event};
    return status;
}

static int prepare_single(struct prony_load *load, size_t event, uint64_t count,
                          const struct prony_load_options *options)
{
    struct worker_pool_config config = {
        .workers = options->workers ? options->workers : 1,
        .trigger_count = 1,
        .triggers = {{event,
                      {options->variant, options->pattern, options->cache, options->working_set}}},
        .work = work_single,
    };
    int status = trigger_check_setup(prony_trigger_at(event), &config.triggers[0].setup);
    if (status < 0)
        return status;
    if ((count == 0 && !load->duration_ns) || count > INT64_MAX)
        return fail(-EINVAL, "the count must be from 1 to 9.2e18, or 0 with a duration");
    if (options->method || options->level_pct != 0)
        return fail(-EINVAL, "a method and a level apply only to a profile, not to a trigger");

    struct single_trigger *single =
        calloc(1, sizeof *single + config.workers * sizeof *single->shares);
    if (!single)
        return fail_no_memory();
    *single = (struct single_trigger){load, event, count, {meter_of_event(event)}};
    config.context = load->state = single;
    load->run = run_single;
    load->release = free;
    if (single->globs[0] && (status = load_sample(load, single->globs)) < 0)
        return status;
    return worker_pool_open(&load->pool, &load->machine, &load->placement, &config);
}

int prony_load_trigger(const char *event, uint64_t count, const struct prony_load_options *given,
                       struct prony_load **result)
{
    struct prony_load_options options;
    struct prony_load *load;
    int number = trigger_find(event), status = number;
    if (status < 0 || (status = load_new(given, &options, &load)) < 0)
        return status;
    return load_return_or_close(load, prepare_single(load, (size_t)number, count, &options),
                                result);
}
