/* Sleeping and waking without lost wake-ups. A worker calls prepare_to_sleep(), checks its
 * condition again, and only then sleeps. A waker changes the condition, and only then reads the
 * sleep state. All accesses are sequentially consistent, so at least one side sees the other's
 * write. */
#pragma once

#include "tasks/pool.h"

void prepare_to_sleep(struct task_worker *self, enum sleep_state state);

/* Sleeps until woken if `sleep` is true, and then marks the worker awake. */
void finish_sleep(struct task_worker *self, enum sleep_state state, bool sleep);

void wake_worker(struct task_worker *worker);
void wake_all_workers(struct prony_tasks *pool);

/* Wakes the nearest idle workers, until there is a searching worker for every queued task. */
void wake_for_queued_tasks(const struct task_worker *self);
