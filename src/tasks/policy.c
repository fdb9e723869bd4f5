#include "tasks/policy.h"

#include "base/clock.h"

#include <math.h>

#define WINDOW (4 * MILLISECOND)

/* Each pair of windows has one vote, whatever its margin, so that a preempted window cannot decide.
 * Only a loss that is plainly the missing workers' counts for more. */
enum { KEEP_SCORE = 3, DROP_SCORE = -2, PLAIN_LOSS = -3, MAX_PAIRS = 15 };
enum {
    FIRST_CONFIDENCE = 5,
    FULL_CONFIDENCE = 8,
    WINDOWS_PER_CONFIDENCE = 2,
    FEWEST_WINDOWS_UNCHECKED = 4
};

/* Changes of pace that may be a new phase: in one window, and in the mean of several. */
#define SUDDEN_CHANGE  1.3
#define LASTING_CHANGE 1.4
enum { PACE_WINDOWS = 5 };

/* The first trial waits until its worst case is this share of the time worked. */
#define RISK_WHEN_HIGH     0.05
#define RISK_WHEN_POSSIBLE 0.015

/* After a setback, rest for so many times what it lost, doubled for each one before. A new phase
 * waits for only a part of the first rest. */
enum { REST_PER_LOSS = 200, MAX_DOUBLINGS = 4, NEW_PHASE_PART = 3 };
#define REST_AFTER_RESTORING (500 * MILLISECOND)
#define SETBACKS_FORGOTTEN   (30 * SECOND)

struct policy policy_new(double max_slowdown)
{
    return (struct policy){.max_slowdown = max_slowdown};
}

static void settle(struct policy *policy, unsigned workers)
{
    policy->limit = policy->settled = workers;
    policy->tested = policy->windows_unchecked = 0;
    policy->first_rate = policy->last_rate = policy->work = 0;
    policy->ns = 0;
    if (workers == policy->outlook.most)
        policy->slowdown = 0;
}

static void set_back(struct policy *policy, int64_t penalty_ns)
{
    policy->penalty_ns = penalty_ns;
    policy->pace = policy->pace_at_setback = 0;
    policy->rested_ns = 0;
    policy->setbacks++;
}

unsigned policy_limit(struct policy *policy, struct outlook outlook)
{
    if (outlook.pressure <= PRESSURE_LOW || outlook.fewest > outlook.most)
        outlook.fewest = outlook.most;
    bool was_cut = policy->settled < policy->outlook.most;
    bool resized = outlook.most != policy->outlook.most;
    policy->outlook = outlook;

    if (was_cut && policy->settled < outlook.fewest) {
        set_back(policy, REST_AFTER_RESTORING);
        settle(policy, outlook.fewest);
    } else if (resized || (policy->tested && policy->tested < outlook.fewest)) {
        settle(policy, was_cut && policy->settled < outlook.most ? policy->settled : outlook.most);
    }
    return policy->limit;
}

/* Three quarters of the workers; after every second setback, a smaller step. */
static unsigned next_cut(const struct policy *policy)
{
    unsigned workers = policy->settled * (policy->setbacks % 2 ? 7 : 6) / 8;
    unsigned fewest = policy->outlook.fewest ? policy->outlook.fewest : 1;
    return workers > fewest ? workers : fewest;
}

static bool differ(double rate, double other, double factor)
{
    return rate > other * factor || other > rate * factor;
}

static bool is_new_phase(const struct policy *policy)
{
    return policy->pace_at_setback > 0 &&
           differ(policy->pace, policy->pace_at_setback, LASTING_CHANGE);
}

static int64_t rest_owed_ns(const struct policy *policy)
{
    if (policy->setbacks == 0)
        return policy->penalty_ns / NEW_PHASE_PART;
    unsigned doublings = policy->setbacks <= MAX_DOUBLINGS ? policy->setbacks - 1 : MAX_DOUBLINGS;
    return policy->penalty_ns * (1 << doublings);
}

static bool may_try(const struct policy *policy, unsigned workers, int64_t window_ns)
{
    enum pressure pressure = policy->outlook.pressure;
    if (pressure < PRESSURE_POSSIBLE || workers >= policy->settled)
        return false;
    double risk = pressure == PRESSURE_HIGH ? RISK_WHEN_HIGH : RISK_WHEN_POSSIBLE;
    double worst_ns = (double)window_ns * ((double)policy->settled / workers - 1);
    return policy->rested_ns >= rest_owed_ns(policy) &&
           (double)policy->worked_ns * risk >= worst_ns;
}

static bool needs_check(const struct policy *policy, double rate)
{
    if (policy->settled == policy->outlook.most)
        return false;
    bool changed = differ(rate, policy->last_rate, SUDDEN_CHANGE);
    return policy->windows_unchecked >=
           (changed ? FEWEST_WINDOWS_UNCHECKED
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

static void rest(struct policy *policy, double rate, int64_t ns)
{
    if (policy->windows_unchecked++ == 0)
        policy->last_rate = rate;
    policy->pace += policy->pace > 0 ? (rate - policy->pace) / PACE_WINDOWS : rate;
    if (policy->pace_at_setback == 0 && policy->windows_unchecked >= PACE_WINDOWS)
        policy->pace_at_setback = policy->pace;
    policy->worked_ns += ns;
    policy->rested_ns += ns;
    if (is_new_phase(policy) ||
        (policy->settled < policy->outlook.most && policy->rested_ns > SETBACKS_FORGOTTEN))
        policy->setbacks = 0;

    if (needs_check(policy, rate))
        begin_test(policy, policy->settled);
    else if (may_try(policy, next_cut(policy), ns))
        begin_test(policy, next_cut(policy));
}

static int vote(const struct policy *policy, double slowdown)
{
    /* Work that scales perfectly loses `whole`. A cut that loses most of that saves nothing. */
    double whole = (double)policy->outlook.most / policy->tested - 1;
    double allowed = fmin(policy->max_slowdown, whole / 2);
    if (slowdown <= allowed)
        return 1;
    return slowdown > (allowed + whole) / 2 ? PLAIN_LOSS : -1;
}

static void judge_trial(struct policy *policy, double slowdown)
{
    policy->score += vote(policy, slowdown);
    policy->tested_slowdown += (slowdown - policy->tested_slowdown) / ++policy->pairs;
    if (policy->score >= KEEP_SCORE) {
        policy->cuts++;
        policy->confidence = FIRST_CONFIDENCE;
        policy->slowdown = policy->tested_slowdown;
        settle(policy, policy->tested);
    } else if (policy->score <= DROP_SCORE || policy->pairs == MAX_PAIRS) {
        policy->undos++;
        set_back(policy, REST_PER_LOSS * policy->lost_ns);
        settle(policy, policy->settled);
    }
}

/* Gives a third more workers. They are on probation, so a new phase soon has them all. */
static void undo_cut(struct policy *policy)
{
    unsigned workers = (policy->settled * 4 + 2) / 3, most = policy->outlook.most;
    policy->undos++;
    policy->confidence = 1;
    set_back(policy, REST_AFTER_RESTORING);
    settle(policy, workers < most ? workers : most);
    if (workers < most)
        begin_test(policy, workers);
}

static void judge_check(struct policy *policy, double slowdown)
{
    int verdict = vote(policy, slowdown);
    policy->slowdown += (slowdown - policy->slowdown) / 8;
    if (verdict < 0 || policy->confidence < FULL_CONFIDENCE)
        policy->confidence += verdict;
    if (policy->confidence <= 0)
        undo_cut(policy);
    else if (verdict > 0)
        settle(policy, policy->settled);
}

/* Windows run all, fewer, fewer, all, and so on, which cancels a steady drift. */
static void compare(struct policy *policy, double rate, int64_t ns)
{
    bool has_all = policy->limit == policy->outlook.most;
    if (policy->first_rate == 0) {
        if (has_all || policy->limit == policy->tested)
            policy->first_rate = rate;
        policy->limit = policy->limit == policy->tested ? policy->outlook.most : policy->tested;
        return;
    }

    double slowdown = (has_all ? rate / policy->first_rate : policy->first_rate / rate) - 1;
    policy->first_rate = 0;
    if (slowdown > 0)
        policy->lost_ns += (int64_t)((double)ns * slowdown / (1 + slowdown));
    if (policy->tested == policy->settled)
        judge_check(policy, slowdown);
    else
        judge_trial(policy, slowdown);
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
    /* The window that prompts a test is no part of it: it may have been picked for being odd. */
    if (policy->tested)
        compare(policy, rate, window_ns);
    else
        rest(policy, rate, window_ns);
}
