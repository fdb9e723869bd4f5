#include "load/schedule.h"

#include "load/registry.h"

#include <math.h>

/* Triggers run round-robin within this much CPU time, which keeps their proportions in a worker
 * that is behind, and lets it stop promptly. */
#define ROUND_NS 1e6

enum { INSTRUCTIONS_PER_LOOP = 150, INSTRUCTIONS_PER_TRIGGER = 290 };

void schedule_append(struct replay_schedule *schedule, const double *amounts, size_t count,
                     int64_t from_ns, int64_t until_ns, bool is_final)
{
    pthread_mutex_lock(&schedule->lock);
    for (size_t i = 0; i < count; i++) {
        schedule->before[i] = schedule->after[i];
        schedule->after[i] += amounts[i];
    }
    schedule->from_ns = from_ns;
    schedule->until_ns = until_ns;
    schedule->is_final = is_final;
    pthread_mutex_unlock(&schedule->lock);
}

double schedule_overhead(struct replay_schedule *schedule, size_t event, size_t trigger_count)
{
    pthread_mutex_lock(&schedule->lock);
    double iterations = (double)schedule->iterations;
    pthread_mutex_unlock(&schedule->lock);
    if (event == PRONY_INSTRUCTIONS)
        return iterations *
               (double)(INSTRUCTIONS_PER_LOOP + INSTRUCTIONS_PER_TRIGGER * trigger_count);
    return event == PRONY_SYSCALLS ? iterations : 0;
}

double schedule_share_done(const struct replay_schedule *schedule, const struct worker_pool *pool)
{
    double scheduled_ns = 0, left_ns = 0;
    for (size_t i = 0; i < pool->config.trigger_count; i++) {
        double left = schedule->after[i];
        for (size_t worker = 0; worker < pool->count; worker++)
            left -= (double)pool->workers[worker].instances[i].fired;
        scheduled_ns += schedule->after[i] * schedule->costs_ns[i];
        left_ns += fmax(0, left) * schedule->costs_ns[i];
    }
    return scheduled_ns > 0 ? 1 - left_ns / scheduled_ns : 1;
}

/* Computes what this worker must fire to be on schedule at `time_ns`. True if the schedule ends
 * there. */
static bool compute_backlog(struct replay_schedule *schedule, const struct load_worker *worker,
                            int64_t time_ns, double *backlog)
{
    const struct worker_pool_config *config = &worker->pool->config;
    pthread_mutex_lock(&schedule->lock);
    double fraction =
        (double)(time_ns - schedule->from_ns) / (double)(schedule->until_ns - schedule->from_ns);
    fraction = fmax(0, fmin(fraction, 1));
    for (size_t i = 0; i < config->trigger_count; i++) {
        double due = schedule->before[i] + fraction * (schedule->after[i] - schedule->before[i]);
        backlog[i] =
            fmax(0, round(due / (double)config->workers - (double)worker->instances[i].fired));
    }
    bool is_finished = schedule->is_final && fraction == 1;
    schedule->iterations++;
    pthread_mutex_unlock(&schedule->lock);
    return is_finished;
}

static int fire(struct replay_schedule *schedule, struct trigger_instance *instance, uint64_t count)
{
    if (!(schedule->timed_events & EVENT_BIT(instance->event)))
        return trigger_instance_fire(instance, count);
    int64_t start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    int status = trigger_instance_fire(instance, count);
    schedule->timed_ns += clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;
    return status;
}

int schedule_follow(struct load_worker *worker, void *context)
{
    struct replay_schedule *schedule = context;
    struct worker_pool *pool = worker->pool;
    size_t count = pool->config.trigger_count;
    bool continues = worker_pool_await_start(worker);
    for (int64_t slice_end_ns = monotonic_ns(); continues;) {
        while (slice_end_ns <= monotonic_ns())
            slice_end_ns += schedule->slice_ns;

        double backlog[PRONY_MAX_EVENTS] = {0}, cost_ns = 0;
        bool is_finished = compute_backlog(schedule, worker, slice_end_ns, backlog);
        for (size_t i = 0; i < count; i++)
            cost_ns += backlog[i] * schedule->costs_ns[i];
        double fraction = cost_ns > ROUND_NS ? ROUND_NS / cost_ns : 1;
        for (size_t i = 0; i < count; i++) {
            int status = backlog[i] ? fire(schedule, &worker->instances[i],
                                           (uint64_t)ceil(backlog[i] * fraction))
                                    : 0;
            if (status < 0)
                return status;
        }
        continues = fraction < 1 ? worker_pool_is_running(pool)
                                 : !is_finished && worker_pool_sleep(pool, slice_end_ns);
    }
    return 0;
}
