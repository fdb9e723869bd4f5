/* The governor for callers that keep a policy for each kind of work. One thread at a time:
 *
 *     unsigned workers = governor_decide(governor, &policy, team, monotonic_ns());
 *     ... run ...
 *     governor_record(governor, &policy, work, ns);
 */
#pragma once

#include "machine/machine.h"
#include "tasks/policy.h"

#include <prony/tasks.h>

enum { MAX_GOVERNED_WORKERS = 8192 };

/* As prony_governor_open(), on a machine that outlives it. */
int governor_open_on(const struct machine *machine, unsigned workers, const unsigned *cpus,
                     const struct prony_governor_options *options,
                     struct prony_governor **governor);

/* With the slowdown that the user allows. */
struct policy governor_new_policy(const struct prony_governor *governor);

/* How many of `most` workers should run this kind of work, which is about to start or go on. Reads
 * the meters if that is due, and publishes the decision. Usually it takes a few nanoseconds. */
unsigned governor_decide(struct prony_governor *governor, struct policy *policy, unsigned most,
                         int64_t now_ns);

/* policy_record(), with its moves counted on the board. */
void governor_record(struct prony_governor *governor, struct policy *policy, double work,
                     int64_t ns);

/* Counts moves of policies that are kept elsewhere. */
void governor_count_moves(struct prony_governor *governor, uint64_t cuts, uint64_t undos);

/* No work runs until the next decision, so nobody counts as parked and no core is slowed. */
void governor_pause(struct prony_governor *governor, int64_t now_ns);

/* Whether a parked worker's core is slowed by its duty cycle. Any thread may ask. */
bool governor_slows(const struct prony_governor *governor, unsigned worker);
