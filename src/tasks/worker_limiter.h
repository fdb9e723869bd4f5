/* Parks and unparks a pool's workers, according to the user's limit and the governor. Each
 * outermost loop has its own policy, and so do the tasks of each root function. */
#pragma once

#include "tasks/pool.h"

/* Sets pool->limiter, which must be closed even after a failure. NULL options mean no governor. */
int limiter_open(struct prony_tasks *pool, const unsigned *cpus,
                 const struct prony_governor_options *options);
void limiter_close(struct worker_limiter *limiter);

void limiter_set_limit(struct worker_limiter *limiter, unsigned workers);
double limiter_parked_s(struct worker_limiter *limiter);

/* Whether a parked worker should spin, because its core's clock is modulated. */
bool limiter_slows(const struct worker_limiter *limiter, unsigned worker);

/* Worker 0 reports each phase. `code` is the address of the root function or of the loop body. */
void limiter_begin_run(struct task_worker *self, uintptr_t code);
void limiter_end_run(struct task_worker *self);
void limiter_begin_tasks(struct task_worker *self);
void limiter_begin_loop(struct task_worker *self, uintptr_t code);
void limiter_end_loop(struct task_worker *self);
