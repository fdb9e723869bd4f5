/* The scheduling loop of a worker that has no task of its own to run. */
#pragma once

#include "tasks/pool.h"

/* Runs other workers' tasks until `awaited` is done or, if it is NULL, until the pool stops. */
void work_until(struct task_worker *self, struct prony_task *awaited);
