/* What a worker does when it has no task of its own to run. */
#pragma once

#include "tasks/pool.h"

/* Runs others' tasks until `awaited` is done; with NULL, until the pool stops. */
void work_until(struct worker *self, struct prony_task *awaited);
