/* How many workers one kind of work should get. The meters propose, and the work done decides:
 * windows with fewer workers are compared with neighbouring windows that have them all.
 *
 * A pure state machine: it reads no clock and no meter. Keep one for each loop or parallel region;
 * all of them may share one outlook.
 *
 *     unsigned workers = policy_limit(&policy, outlook);
 *     ... run ...
 *     policy_record(&policy, work, ns);
 */
#pragma once

#include "tasks/pressure.h"

#include <stdint.h>

#define DEFAULT_MAX_SLOWDOWN 0.05

/* What the meters say now. */
struct outlook {
    enum pressure pressure;
    unsigned fewest; /* what is left with one worker in each package that is under pressure */
    unsigned most;   /* all the workers, or as many as the power cap allows; at least 1 */
};

struct policy {
    double max_slowdown; /* as a share: 0.05 */
    struct outlook outlook;
    unsigned limit;   /* for the window in progress */
    unsigned settled; /* the decision, which tests interrupt */
    double slowdown;  /* of `settled` against `outlook.most`, smoothed; 0 where they are equal */
    uint64_t cuts, undos; /* moves that were kept; moves that were tried or kept, and taken back */

    double work; /* of the window in progress */
    int64_t ns;

    unsigned tested;   /* the count that is being compared with `outlook.most`, or 0 */
    double first_rate; /* of a pair's first window, or 0 */
    int score;         /* of a trial: pairs within the allowed slowdown, less those beyond it */
    unsigned pairs;
    double tested_slowdown;

    int confidence; /* in `settled`; the move is undone at 0 */
    unsigned windows_unchecked;
    double last_rate;

    int64_t worked_ns;  /* outside tests */
    int64_t rested_ns;  /* the part of that since the last setback */
    int64_t lost_ns;    /* by the trial in progress */
    int64_t penalty_ns; /* how long to rest before the next, if it was the first setback */
    unsigned setbacks;
    double pace, pace_at_setback; /* the rate of work, smoothed; 0 until it is known */
};

struct policy policy_new(double max_slowdown);

/* How many workers to run now. */
unsigned policy_limit(struct policy *policy, struct outlook outlook);

/* `work`, in any one unit, took `ns` under the last limit given. Short stretches add up. */
void policy_record(struct policy *policy, double work, int64_t ns);
