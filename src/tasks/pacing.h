/* Sets a pool's worker limit, from the user's wish and the governor's. Each outermost loop is a
 * kind of work with a policy of its own, and so are the tasks of each root function. */
#pragma once

#include "tasks/pool.h"

/* Fills pool->pacing, to be closed even after a failure. Without options there is no governor. */
int pacing_open(struct prony_tasks *pool, const unsigned *cpus,
                const struct prony_governor_options *options);
void pacing_close(struct pacing *pacing);

void pacing_set_limit(struct pacing *pacing, unsigned workers);
double pacing_parked_s(struct pacing *pacing);

/* Whether a parked worker is to spin, on a core whose clock is modulated. */
bool pacing_slows(const struct pacing *pacing, unsigned worker);

/* Worker 0 tells what it starts. `code` is the address of the root function or the loop's body. */
void pacing_begin_run(struct worker *self, uintptr_t code);
void pacing_end_run(struct worker *self);
void pacing_begin_tasks(struct worker *self);
void pacing_begin_loop(struct worker *self, uintptr_t code);
void pacing_end_loop(struct worker *self);
