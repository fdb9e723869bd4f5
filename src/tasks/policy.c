#include "tasks/policy.h"

#include "base/clock.h"

#include <math.h>

#define WINDOW (4 * MILLISECOND)

/* Each pair of windows has one vote, whatever its margin, so that one preempted window cannot
 * decide a trial. Only a slowdown close to that of perfectly scaling work counts for more. */
enum { KEEP_SCORE = 3, DROP_SCORE = -2, CLEAR_LOSS = -3, MAX_PAIRS = 15 };
enum {
    FIRST_CONFIDENCE = 5,
    FULL_CONFIDENCE = 8,
    WINDOWS_PER_CONFIDENCE = 2,
    MIN_WINDOWS_UNCHECKED = 4
};

/* Ratios of throughput that suggest a new phase: in one window, and in the moving average. */
#define SUDDEN_CHANGE  1.3
#define LASTING_CHANGE 1.4
enum { MEAN_RATE_WINDOWS = 5 };

/* The first trial waits until its worst-case cost is this fraction of the time worked. */
#define BUDGET_WHEN_HIGH     0.05
#define BUDGET_WHEN_POSSIBLE 0.015

/* Exponential backoff: after a failed trial, wait this multiple of the time that it lost, doubled
 * for each earlier failure. A new phase waits for only a fraction of the first delay. */
enum { BACKOFF_PER_LOSS = 200, MAX_DOUBLINGS = 4, NEW_PHASE_DIVISOR = 3 };
#define BACKOFF_AFTER_UNDO (500 * MILLISECOND)
#define BACKOFF_RESET_TIME (30 * SECOND)

struct policy policy_new(double max_slowdown)
{
    return (struct policy){.max_slowdown = max_slowdown};
}

static void commit(struct policy *policy, unsigned workers)
{
    policy->limit = policy->committed = workers;
    policy->tested = policy->windows_unchecked = 0;
    policy->first_rate = policy->last_rate = policy->work = 0;
    policy->ns = 0;
    if (workers == policy->input.max_workers)
        policy->slowdown = 0;
}

static void back_off(struct policy *policy, int64_t backoff_ns)
{
    policy->backoff_ns = backoff_ns;
    policy->mean_rate = policy->mean_rate_at_backoff = 0;
    policy->since_backoff_ns = 0;
    policy->backoffs++;
}

unsigned policy_limit(struct policy *policy, struct policy_input input)
{
    if (input.pressure <= PRESSURE_LOW || input.min_workers > input.max_workers)
        input.min_workers = input.max_workers;
    bool was_cut = policy->committed < policy->input.max_workers;
    bool resized = input.max_workers != policy->input.max_workers;
    policy->input = input;

    if (was_cut && policy->committed < input.min_workers) {
        back_off(policy, BACKOFF_AFTER_UNDO);
        commit(policy, input.min_workers);
    } else if (resized || (policy->tested && policy->tested < input.min_workers)) {
        commit(policy, was_cut && policy->committed < input.max_workers ? policy->committed
                                                                        : input.max_workers);
    }
    return policy->limit;
}

/* Three quarters of the workers, or seven eighths after an odd number of backoffs. */
static unsigned next_cut(const struct policy *policy)
{
    unsigned workers = policy->committed * (policy->backoffs % 2 ? 7 : 6) / 8;
    unsigned min_workers = policy->input.min_workers ? policy->input.min_workers : 1;
    return workers > min_workers ? workers : min_workers;
}

static bool differ(double rate, double other, double factor)
{
    return rate > other * factor || other > rate * factor;
}

static bool is_new_phase(const struct policy *policy)
{
    return policy->mean_rate_at_backoff > 0 &&
           differ(policy->mean_rate, policy->mean_rate_at_backoff, LASTING_CHANGE);
}

static int64_t backoff_delay_ns(const struct policy *policy)
{
    if (policy->backoffs == 0)
        return policy->backoff_ns / NEW_PHASE_DIVISOR;
    unsigned doublings = policy->backoffs <= MAX_DOUBLINGS ? policy->backoffs - 1 : MAX_DOUBLINGS;
    return policy->backoff_ns * (1 << doublings);
}

static bool may_try(const struct policy *policy, unsigned workers, int64_t window_ns)
{
    enum pressure_level pressure = policy->input.pressure;
    if (pressure < PRESSURE_POSSIBLE || workers >= policy->committed)
        return false;
    double budget = pressure == PRESSURE_HIGH ? BUDGET_WHEN_HIGH : BUDGET_WHEN_POSSIBLE;
    double worst_ns = (double)window_ns * ((double)policy->committed / workers - 1);
    return policy->since_backoff_ns >= backoff_delay_ns(policy) &&
           (double)policy->worked_ns * budget >= worst_ns;
}

static bool needs_check(const struct policy *policy, double rate)
{
    if (policy->committed == policy->input.max_workers)
        return false;
    bool changed = differ(rate, policy->last_rate, SUDDEN_CHANGE);
    return policy->windows_unchecked >=
           (changed ? MIN_WINDOWS_UNCHECKED
                    : (unsigned)policy->confidence * WINDOWS_PER_CONFIDENCE);
}

static void begin_test(struct policy *policy, unsigned workers)
{
    policy->tested = workers;
    policy->score = 0;
    policy->pairs = 0;
    policy->lost_ns = 0;
    policy->tested_slowdown = 0;
}

static void record_steady_window(struct policy *policy, double rate, int64_t ns)
{
    if (policy->windows_unchecked++ == 0)
        policy->last_rate = rate;
    policy->mean_rate +=
        policy->mean_rate > 0 ? (rate - policy->mean_rate) / MEAN_RATE_WINDOWS : rate;
    if (policy->mean_rate_at_backoff == 0 && policy->windows_unchecked >= MEAN_RATE_WINDOWS)
        policy->mean_rate_at_backoff = policy->mean_rate;
    policy->worked_ns += ns;
    policy->since_backoff_ns += ns;
    if (is_new_phase(policy) || (policy->committed < policy->input.max_workers &&
                                 policy->since_backoff_ns > BACKOFF_RESET_TIME))
        policy->backoffs = 0;

    if (needs_check(policy, rate))
        begin_test(policy, policy->committed);
    else if (may_try(policy, next_cut(policy), ns))
        begin_test(policy, next_cut(policy));
}

static int vote(const struct policy *policy, double slowdown)
{
    /* Perfectly scaling work slows by `linear`. A cut that loses most of that saves nothing. */
    double linear = (double)policy->input.max_workers / policy->tested - 1;
    double allowed = fmin(policy->max_slowdown, linear / 2);
    if (slowdown <= allowed)
        return 1;
    return slowdown > (allowed + linear) / 2 ? CLEAR_LOSS : -1;
}

static void score_trial(struct policy *policy, double slowdown)
{
    policy->score += vote(policy, slowdown);
    policy->tested_slowdown += (slowdown - policy->tested_slowdown) / ++policy->pairs;
    if (policy->score >= KEEP_SCORE) {
        policy->cuts++;
        policy->confidence = FIRST_CONFIDENCE;
        policy->slowdown = policy->tested_slowdown;
        commit(policy, policy->tested);
    } else if (policy->score <= DROP_SCORE || policy->pairs == MAX_PAIRS) {
        policy->undos++;
        back_off(policy, BACKOFF_PER_LOSS * policy->lost_ns);
        commit(policy, policy->committed);
    }
}

/* Adds a third more workers and tests that count at once, so a new phase soon has them all. */
static void undo_cut(struct policy *policy)
{
    unsigned workers = (policy->committed * 4 + 2) / 3, max_workers = policy->input.max_workers;
    policy->undos++;
    policy->confidence = 1;
    back_off(policy, BACKOFF_AFTER_UNDO);
    commit(policy, workers < max_workers ? workers : max_workers);
    if (workers < max_workers)
        begin_test(policy, workers);
}

static void score_check(struct policy *policy, double slowdown)
{
    int score = vote(policy, slowdown);
    policy->slowdown += (slowdown - policy->slowdown) / 8;
    if (score < 0 || policy->confidence < FULL_CONFIDENCE)
        policy->confidence += score;
    if (policy->confidence <= 0)
        undo_cut(policy);
    else if (score > 0)
        commit(policy, policy->committed);
}

/* Windows alternate in ABBA order (all, fewer, fewer, all), which cancels linear drift. */
static void record_test_window(struct policy *policy, double rate, int64_t ns)
{
    bool has_all = policy->limit == policy->input.max_workers;
    if (policy->first_rate == 0) {
        if (has_all || policy->limit == policy->tested)
            policy->first_rate = rate;
        policy->limit =
            policy->limit == policy->tested ? policy->input.max_workers : policy->tested;
        return;
    }

    double slowdown = (has_all ? rate / policy->first_rate : policy->first_rate / rate) - 1;
    policy->first_rate = 0;
    if (slowdown > 0)
        policy->lost_ns += (int64_t)((double)ns * slowdown / (1 + slowdown));
    if (policy->tested == policy->committed)
        score_check(policy, slowdown);
    else
        score_trial(policy, slowdown);
}

void policy_record(struct policy *policy, double work, int64_t ns)
{
    if (!(work >= 0 && isfinite(work)) || ns < 0)
        return;
    policy->work += work;
    policy->ns += ns;
    if (policy->ns < WINDOW || policy->work == 0)
        return;

    int64_t window_ns = policy->ns;
    double rate = policy->work / (double)window_ns;
    policy->work = 0;
    policy->ns = 0;
    /* The window that triggers a test is not part of it, which avoids selection bias. */
    if (policy->tested)
        record_test_window(policy, rate, window_ns);
    else
        record_steady_window(policy, rate, window_ns);
}
