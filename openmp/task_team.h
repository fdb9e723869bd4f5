/* Runs a team's OpenMP tasks on the work-stealing scheduler of src/tasks, with the team's own
 * threads as its workers.
 *
 * That scheduler is fork-join: a task stays on its creator's stack until the creator joins it. An
 * OpenMP task may end before its children, so they stay on the stack for an enclosing wait to join.
 * A wait therefore covers all descendants, and is defined by a mark: the number of tasks that the
 * thread had spawned when the waiting task, or its task group, began. */
#pragma once

#include "packing.h"
#include "tasks/pool.h"

typedef void task_body(void *data);
typedef void task_data_copier(void *to, void *from);

/* What the compiler supplies for a new task. */
struct task_request {
    task_body *body;
    void *data;
    task_data_copier *copy; /* NULL if memcpy() will do */
    size_t size, alignment;
    bool is_final;
    const void *prefix; /* replaces the start of the copied data */
    size_t prefix_size;
};

/* A task that is running, or suspended in a wait. */
struct task_frame {
    uint64_t mark;
    bool is_final;
    struct task_group *groups;       /* innermost first */
    struct dependences *dependences; /* among its children */
};

enum { TASK_SIZE_CLASSES = 8 };

struct task_thread {
    struct task_worker *worker;
    struct task_frame *frame;
    struct team_member *member;
    size_t pending, max_pending; /* tasks on its stack */

    /* Private to task_team.c. */
    struct task_team *team;
    struct omp_task *stolen;                   /* the innermost shared task that it is running */
    struct omp_task *spare[TASK_SIZE_CLASSES]; /* free lists */
    const struct wait_scope *scope;            /* of the join in progress */
    struct task_frame implicit;
};

/* The actual team may be smaller than `max_threads`. */
struct task_team *task_team_new(const struct omp_runtime *runtime, const struct packing *packing,
                                unsigned max_threads);
void task_team_free(struct task_team *team);

/* Each thread calls these around the region's body. The second includes a barrier. */
struct task_thread *task_team_enter(struct task_team *team, struct team_member *member);
void task_team_leave(struct task_thread *thread);

/* Runs the task at once, after any that it depends on. `depend` is libgomp's list, or NULL. */
void task_run_undeferred(struct task_thread *thread, const struct task_request *request,
                         void **depend);

/* Queues the task, or runs it at once if this thread already has many. */
void task_spawn(struct task_thread *thread, const struct task_request *request, void **depend);

/* The same, for the common task that is not final, and has no dependences and no copy function. */
void task_spawn_plain(struct task_thread *thread, task_body *body, void *data, size_t size,
                      size_t alignment);

void task_wait(struct task_thread *thread);
void task_group_begin(struct task_thread *thread);
void task_group_end(struct task_thread *thread);

/* Returns when every thread has arrived and every task has finished. The runtime's own barrier must
 * follow before the next call. */
void task_barrier(struct task_thread *thread);
