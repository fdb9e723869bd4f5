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

/* Returns a policy with the maximum slowdown from the governor's options. */
struct policy governor_new_policy(const struct prony_governor *governor);

/* Returns how many of `max_workers` should run this kind of work. Reads the meters when that is
 * due, and publishes the decision. Most calls take a few nanoseconds. */
unsigned governor_decide(struct prony_governor *governor, struct policy *policy,
                         unsigned max_workers, int64_t now_ns);

/* Calls policy_record(), and counts its cuts and undos on the board. */
void governor_record(struct prony_governor *governor, struct policy *policy, double work,
                     int64_t ns);

/* Counts the cuts and undos of policies in other processes. */
void governor_count_changes(struct prony_governor *governor, uint64_t cuts, uint64_t undos);

/* Marks the workers idle until the next decision: none counts as parked, and no core is slowed. */
void governor_pause(struct prony_governor *governor, int64_t now_ns);

/* Whether a parked worker's core is slowed by its duty cycle. Any thread may ask. */
bool governor_slows(const struct prony_governor *governor, unsigned worker);
