/* Decides whether a region's tasks can run on Prony's queues. A team cannot change schedulers
 * midway, so the decision rests on the OpenMP functions that the loaded objects import. */
#pragma once

#include "region.h"

/* For a call of an outermost region with more than one thread. */
enum task_scheduler choose_task_scheduler(const struct parallel_region *region,
                                          const struct omp_runtime *runtime);

/* Whether the objects that this thread's last choice was based on can change a task's ICVs. */
bool may_change_task_icvs(void);
