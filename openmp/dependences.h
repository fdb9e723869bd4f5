/* The dependence graph among the children of one task. It holds each task back until the earlier
 * ones that conflict with its depend clauses have finished. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct dependences;
struct dependence_node;

struct dependences *dependences_new(void);

/* No more tasks will be added. The graph is freed once its tasks have finished. */
void dependences_close(struct dependences *graph);

/* `depend` is the list that gcc passes to GOMP_task(). Returns whether the task may run now. If
 * not, dependences_finish() releases it later, perhaps before this call returns. */
bool dependences_add(struct dependences *graph, void **depend, void *task,
                     struct dependence_node **node);

/* Calls `release` for each task that waited only for this one. */
void dependences_finish(struct dependence_node *node, void (*release)(void *context, void *task),
                        void *context);

uint64_t dependences_of(const struct dependence_node *node);
size_t dependences_count(const struct dependences *graph);

/* Such a task conflicts with every other, and must not be added. */
bool depends_on_all_memory(void **depend);
