/* Dynamic teams: throttling by starting a region with fewer threads. */
#pragma once

#include "interval.h"

/* The size of a team that has no num_threads clause. */
unsigned default_team_size(const struct omp_runtime *runtime);

/* Whether the program, or the user by --dynamic, allows this region a smaller team. */
bool team_may_shrink(const struct parallel_region *region, const struct omp_runtime *runtime);

/* Prepares for a team of the interval's limit, and returns the thread count for the runtime, where
 * 0 means its default. It may restart the interval's clock. */
unsigned team_size_begin_call(struct call_interval *interval, const struct omp_runtime *runtime);
void team_size_end_call(void);

/* Whether this thread is inside a call that was reduced to one thread. */
bool team_is_serialized(void);
