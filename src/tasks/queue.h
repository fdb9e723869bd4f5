/* How tasks move: from a private stack to the group's queue, and from there to whoever runs them.
 */
#pragma once

#include "tasks/pool.h"

/* Answers a call for attention: shares what the hungry need, or everything if it is parked. */
void share_tasks(struct worker *self);

/* Takes the newest task off the stack. False if it is another's to run. */
bool pop_task(struct worker *self, struct prony_task *task);

/* Takes back a shared task from whichever queue has it. False if it has started. */
bool reclaim_task(struct prony_tasks *pool, struct prony_task *task);
bool is_queued(const struct prony_task *task);

/* The group's newest task; or if the group is dry, the oldest of a stolen batch; or NULL. */
struct prony_task *find_task(struct worker *self);

/* Calls for every other worker's attention. */
void ask_for_tasks(struct worker *self);

/* Has the spawner of a task just taken refill its queue meanwhile, so that nobody waits for it. */
void ask_to_restock(struct worker *spawner);

/* Shares on behalf of the nearest worker that has tasks, but is too busy to notice the call. */
bool force_sharing(struct worker *self);
