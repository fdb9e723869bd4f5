/* The dependence graph among the children of one task. It holds each task back until the earlier
 * ones that conflict with its depend clauses have finished. It stores only unfinished tasks.
 *
 * `depend` is the list that gcc passes to GOMP_task(). */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

struct dependences;
struct dependence_node;

/* Called with the graph locked. */
typedef void task_visitor(void *context, void *task);

struct dependences *dependences_new(void);

/* No more tasks will be added. The graph is freed once its tasks have finished. */
void dependences_close(struct dependences *graph);

/* Returns whether the task may run now. If not, dependences_finish() releases it later, perhaps
 * before this call returns. */
bool dependences_add(struct dependences *graph, void **depend, void *task,
                     struct dependence_node **node);

/* The number of tasks that have ever been added. */
uint64_t dependences_added(const struct dependences *graph);

/* Calls `release` for each task that waited only for this one, and frees the node. */
void dependences_finish(struct dependence_node *node, task_visitor *release, void *context);

/* Each of these selects tasks to wait for, together with all their predecessors, and visits them.
 * The result counts those that are unfinished, and must reach 0 before the next selection. */
const atomic_uint *dependences_await_from(struct dependences *graph, uint64_t first,
                                          task_visitor *visit, void *context);
const atomic_uint *dependences_await_conflicts(struct dependences *graph, void **depend,
                                               task_visitor *visit, void *context);
