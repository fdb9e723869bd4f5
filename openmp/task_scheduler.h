/* Runs a team's OpenMP tasks on the work-stealing scheduler of src/tasks, with the team's own
 * threads as its workers. task.h describes how. */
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
    uint64_t mark; /* the number of tasks that the thread had spawned when it began */
    bool is_final;
    struct task_group *group;        /* the innermost, which its new children join */
    struct dependences *dependences; /* among its children */
};

enum { TASK_SIZE_CLASSES = 8 };

struct task_thread {
    struct task_worker *worker;
    struct task_frame *frame;
    struct team_member *member;

    /* Private to the files that include task.h. */
    size_t pending, max_pending; /* tasks on its stack */
    bool swaps_icvs;
    bool has_reclaimed; /* the result of the slow path of a pop */
    unsigned last_victim;
    struct task_team *team;
    const struct omp_task *taken; /* the innermost task from the deque that it is running */
    struct prony_task *spare[TASK_SIZE_CLASSES]; /* free lists */
    struct task_frame implicit;

    CACHE_ALIGNED atomic_bool has_finished_tasks; /* on its stack, which other threads ran */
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

/* Queues the task, or runs it at once if many are queued already. */
void task_spawn(struct task_thread *thread, const struct task_request *request, void **depend);

/* The same, for the common task that is not final, and has no dependences and no copy function. */
void task_spawn_plain(struct task_thread *thread, task_body *body, void *data, size_t size,
                      size_t alignment);

void task_wait_for_children(struct task_thread *thread);
void task_wait_for_dependences(struct task_thread *thread, void **depend);
void task_group_begin(struct task_thread *thread);
void task_group_end(struct task_thread *thread);

/* Returns when every thread has arrived and every task has finished. The runtime's own barrier must
 * follow before the next call. */
void task_barrier(struct task_thread *thread);

/* Both barriers. Returns the `data` of the one thread that passes any. Another barrier must follow
 * before the next call. */
void *task_barrier_broadcast(struct task_thread *thread, void *data);
