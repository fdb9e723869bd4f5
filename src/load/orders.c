#include "load/orders.h"

#include <math.h>

/* Triggers take turns within this much CPU time, which keeps their proportions in a worker that is
 * behind, and lets it stop promptly. */
#define ROUND_NS 1e6

enum { INSTRUCTIONS_A_TURN = 150, INSTRUCTIONS_A_TRIGGER = 290 };

void orders_add(struct orders *orders, const double *amounts, size_t count, int64_t from_ns,
                int64_t until_ns, bool are_last)
{
    pthread_mutex_lock(&orders->lock);
    for (size_t i = 0; i < count; i++) {
        orders->before[i] = orders->after[i];
        orders->after[i] += amounts[i];
    }
    orders->from_ns = from_ns;
    orders->until_ns = until_ns;
    orders->are_last = are_last;
    pthread_mutex_unlock(&orders->lock);
}

double orders_overhead(struct orders *orders, size_t event, size_t trigger_count)
{
    pthread_mutex_lock(&orders->lock);
    double turns = (double)orders->turns;
    pthread_mutex_unlock(&orders->lock);
    if (event == PRONY_INSTRUCTIONS)
        return turns * (double)(INSTRUCTIONS_A_TURN + INSTRUCTIONS_A_TRIGGER * trigger_count);
    return event == PRONY_SYSCALLS ? turns : 0;
}

/* What this worker lacks of its share by that time. True if there will be nothing more. */
static bool find_owed(struct orders *orders, const struct worker *worker, int64_t time_ns,
                      double *owed)
{
    const struct crew_plan *plan = &worker->crew->plan;
    pthread_mutex_lock(&orders->lock);
    double part =
        (double)(time_ns - orders->from_ns) / (double)(orders->until_ns - orders->from_ns);
    part = fmax(0, fmin(part, 1));
    for (size_t i = 0; i < plan->trigger_count; i++) {
        double due = orders->before[i] + part * (orders->after[i] - orders->before[i]);
        owed[i] = fmax(0, round(due / (double)plan->workers - (double)worker->armed[i].fired));
    }
    bool is_all = orders->are_last && part == 1;
    orders->turns++;
    pthread_mutex_unlock(&orders->lock);
    return is_all;
}

int orders_follow(struct worker *worker, void *context)
{
    struct orders *orders = context;
    struct crew *crew = worker->crew;
    size_t count = crew->plan.trigger_count;
    bool goes_on = crew_await_start(worker);
    for (int64_t slice_end_ns = monotonic_ns(); goes_on;) {
        while (slice_end_ns <= monotonic_ns())
            slice_end_ns += orders->slice_ns;

        double owed[PRONY_MAX_EVENTS] = {0}, cost_ns = 0;
        bool is_all = find_owed(orders, worker, slice_end_ns, owed);
        for (size_t i = 0; i < count; i++)
            cost_ns += owed[i] * orders->costs_ns[i];
        double part = cost_ns > ROUND_NS ? ROUND_NS / cost_ns : 1;
        for (size_t i = 0; i < count; i++) {
            int status =
                owed[i] ? armed_fire(&worker->armed[i], (uint64_t)ceil(owed[i] * part)) : 0;
            if (status < 0)
                return status;
        }
        goes_on = part < 1 ? crew_is_running(crew) : !is_all && crew_sleep(crew, slice_end_ns);
    }
    return 0;
}
