/* Work stealing: moves tasks from a private stack to the group's deque, and between groups. */
#pragma once

#include "tasks/pool.h"

/* Handles the attention flag: shares what searching workers need, or every task if parked. */
void share_tasks(struct task_worker *self);

/* Pops the newest task from the private stack. Returns false if another worker is to run it. */
bool pop_task(struct task_worker *self, struct prony_task *task);

/* Shares the whole private stack, and pops the newest task while leaving it to other workers. */
void abandon_task(struct task_worker *self, struct prony_task *task);

/* Removes a shared task from whichever deque holds it. Returns false if it has started. */
bool reclaim_task(struct prony_tasks *pool, struct prony_task *task);
bool is_queued(const struct prony_task *task);

/* Returns a task from the group's deque or, if that is empty, the oldest of a stolen batch, or
 * NULL. */
struct prony_task *find_task(struct task_worker *self);

/* Returns the oldest task of the group's deque that matches, or NULL. The group is locked during
 * the calls of `matches`. */
typedef bool task_filter(const struct prony_task *task, const void *context);
struct prony_task *find_matching_task(struct task_worker *self, task_filter *matches,
                                      const void *context);

bool has_private_tasks(const struct task_worker *worker);

/* Sets the attention flag of every other worker. */
void request_tasks(struct task_worker *self);

/* Asks the spawner of a task that was just taken to refill its deque before it is needed. */
void request_refill(struct task_worker *spawner);

/* Shares tasks on behalf of the nearest worker that has some but is too busy to see its flag. */
bool force_sharing(struct task_worker *self);
bool share_on_behalf_of(struct task_worker *owner);

/* Those two need membarrier(2). Call this before starting threads: afterwards, it waits for an RCU
 * grace period. */
bool enable_forced_sharing(void);
