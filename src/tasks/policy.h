/* Concurrency throttling: chooses the number of workers for one kind of work. Pressure on the
 * meters allows a trial, and measured throughput decides it: windows with fewer workers are
 * compared with adjacent windows that have them all. A reduction that is kept is a cut, and is
 * checked periodically in the same way.
 *
 * This is a pure state machine that reads no clock and no meter. Keep one for each loop or parallel
 * region; they may all share one input.
 *
 *     unsigned workers = policy_limit(&policy, input);
 *     ... run ...
 *     policy_record(&policy, work, ns); */
#pragma once

#include "tasks/pressure.h"

#include <stdint.h>

#define DEFAULT_MAX_SLOWDOWN 0.05

/* The current pressure, and the range of worker counts that it allows. */
struct policy_input {
    enum pressure_level pressure;
    unsigned min_workers; /* with one worker in each package that is under pressure */
    unsigned max_workers; /* all the workers, or as many as the power cap allows; at least 1 */
};

struct policy {
    double max_slowdown; /* a fraction, such as 0.05 */
    struct policy_input input;
    unsigned limit;       /* for the window in progress */
    unsigned committed;   /* the limit outside tests */
    double slowdown;      /* of `committed`, smoothed; 0 with all the workers */
    uint64_t cuts, undos; /* reductions kept; reductions rejected or reversed */

    double work; /* of the window in progress */
    int64_t ns;

    unsigned tested;   /* the count under test against all the workers, or 0 */
    double first_rate; /* of a pair's first window, or 0 */
    int score;         /* of a trial: pairs within the allowed slowdown, less those beyond it */
    unsigned pairs;
    double tested_slowdown;

    int confidence; /* in `committed`; the cut is undone at 0 */
    unsigned windows_unchecked;
    double last_rate;

    int64_t worked_ns;        /* outside tests */
    int64_t since_backoff_ns; /* the part of that since the last backoff */
    int64_t lost_ns;          /* by the trial in progress */
    int64_t backoff_ns;       /* the delay before the next trial, before doubling */
    unsigned backoffs;
    double mean_rate, mean_rate_at_backoff; /* the rate of work, smoothed; 0 until it is known */
};

struct policy policy_new(double max_slowdown);

/* Returns the number of workers to run now. */
unsigned policy_limit(struct policy *policy, struct policy_input input);

/* Reports that `work`, in any fixed unit, took `ns` under the last limit. Short intervals are
 * accumulated into a window. */
void policy_record(struct policy *policy, double work, int64_t ns);
