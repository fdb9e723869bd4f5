/*
 * Fork-join tasks, and a governor that parks the workers which burn power and gain no time.
 * The governor serves other thread pools too. Errors and option structs are as in board.h.
 */
#ifndef PRONY_TASKS_H
#define PRONY_TASKS_H

#include <prony/board.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The governor -------------------------------------------------------------------------------- */

struct prony_governor;

enum prony_governor_flag {
    /* Slows the clock of a parked worker's core. For root, on Intel, with pinned workers. */
    PRONY_GOVERNOR_DUTY_CYCLE = 1
};

struct prony_governor_options {
    size_t size;
    double max_slowdown_pct; /* what running fewer workers may cost; 0 means 5 */
    double power_cap_w;      /* for system.power_w, at any slowdown; 0 means none */
    const char *name;        /* it publishes app.NAME.*; NULL means "governor" */
    const char *directory;   /* of the board, as for prony_board_open() */
    uint64_t flags;          /* of enum prony_governor_flag */
};

/*
 * Governs `workers` threads, numbered from 0. If they are bound, `cpus` has a CPU for each, and
 * workers are parked in the package that is saturated; otherwise it is NULL. `options` may be NULL.
 * The governor reads a running daemon's board, or else samples for itself.
 */
int prony_governor_open(unsigned workers, const unsigned *cpus,
                        const struct prony_governor_options *options,
                        struct prony_governor **governor);
void prony_governor_close(struct prony_governor *governor);

/*
 * Reports the work that all the workers have done since the last call, in any unit, and gives how
 * many should run from now. Call it every 5 to 100 ms, from one thread at a time.
 */
unsigned prony_governor_update(struct prony_governor *governor, double work);

/* Whether this worker is one of those; worker 0 always is. Any thread may ask, at any time. */
int prony_governor_admits(const struct prony_governor *governor, unsigned worker);

/* Tasks --------------------------------------------------------------------------------------- */

struct prony_tasks;
struct prony_worker;
struct prony_task;

/* A task must join all that it spawns before it returns, and must not throw or longjmp out. */
typedef void prony_task_function(struct prony_worker *worker, void *argument);

struct prony_tasks_options {
    size_t size;
    size_t workers; /* 0 means one for each CPU that the affinity mask and the CPU quota allow */
    const struct prony_governor_options *governor; /* NULL means no governor */
};

/* Starts a pool. `options` may be NULL. */
int prony_tasks_open(const struct prony_tasks_options *options, struct prony_tasks **pool);
void prony_tasks_close(struct prony_tasks *pool);

/* Runs a task to its end, with the calling thread as worker 0. Callers take turns; from within one
 * of the pool's own tasks it is a plain call. */
void prony_tasks_run(struct prony_tasks *pool, prony_task_function *function, void *argument);

/* Parks all but so many workers; 0 lifts the limit. Any thread may call it, at any time. */
void prony_tasks_limit(struct prony_tasks *pool, unsigned workers);

/* Totals since the pool was opened. */
struct prony_tasks_statistics {
    size_t size; /* set it, as in an option struct */
    unsigned workers, groups;
    uint64_t spawned;
    uint64_t shared; /* tasks that were run by a worker other than their spawner */
    uint64_t steals; /* batches that one group took from another */
    uint64_t stolen; /* the tasks in them */
    double parked_s; /* worker-seconds, during runs */
};

int prony_tasks_report(struct prony_tasks *pool, struct prony_tasks_statistics *statistics);

/* Offers function(argument) to other workers. `task` needs no setting up, and must stay where it
 * is until it is joined. `worker` is always the one that the calling function was given. */
static inline void prony_task_spawn(struct prony_worker *worker, struct prony_task *task,
                                    prony_task_function *function, void *argument);

/* Returns when the task is done; if nobody has taken it, runs it. Join each task once, in any
 * order. Newest first is quickest. */
static inline void prony_task_join(struct prony_worker *worker, struct prony_task *task);

/* Calls `body` on pieces of [begin, end) that have at most `grain` indices; 0 chooses a grain. */
typedef void prony_task_loop_body(struct prony_worker *worker, size_t begin, size_t end,
                                  void *argument);
void prony_task_for(struct prony_worker *worker, size_t begin, size_t end, size_t grain,
                    prony_task_loop_body *body, void *argument);

/*
 * The same, where `fold` adds its piece into `partial`, and `combine` adds `right` into `left`.
 * `result` holds the identity at first, in `size` bytes: -EINVAL beyond 4096. Pieces are combined
 * in order, and for a given grain always in the same way, so even a floating-point sum repeats.
 * The partial results that it makes are aligned to 64 bytes.
 */
typedef void prony_task_fold(struct prony_worker *worker, size_t begin, size_t end, void *argument,
                             void *partial);
typedef void prony_task_combine(void *left, const void *right, void *argument);
int prony_task_reduce(struct prony_worker *worker, size_t begin, size_t end, size_t grain,
                      prony_task_fold *fold, prony_task_combine *combine, void *argument,
                      void *result, size_t size);

/* The rest is private. It is compiled into programs, so another layout will have other names. -- */

struct prony_task {
    prony_task_function *function;
    void *argument;
    struct prony_task *older;
    struct prony_task *before, *after; /* these and the next, only once it is shared */
    void *queue, *spawner;
};

struct prony_worker {
    struct prony_task *newest; /* of the tasks that are not joined yet */
    struct prony_task *shared; /* this one and all older are in the open */
    uint64_t spawned;
    unsigned attention; /* somebody wants work, or wants this worker to park */
};

void prony_task_attend_v1(struct prony_worker *worker);
void prony_task_wait_v1(struct prony_worker *worker, struct prony_task *task);

/* Both store `newest` and then load `attention`, with a fence for the compiler alone. Another
 * worker that needs that order has the kernel supply the processor's. */

static inline void prony_task_spawn(struct prony_worker *worker, struct prony_task *task,
                                    prony_task_function *function, void *argument)
{
    task->function = function;
    task->argument = argument;
    task->older = worker->newest;
    __atomic_store_n(&worker->spawned, worker->spawned + 1, __ATOMIC_RELAXED);
    __atomic_store_n(&worker->newest, task, __ATOMIC_RELEASE);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    if (__builtin_expect(__atomic_load_n(&worker->attention, __ATOMIC_RELAXED), 0))
        prony_task_attend_v1(worker);
}

static inline void prony_task_join(struct prony_worker *worker, struct prony_task *task)
{
    if (__builtin_expect(worker->newest == task, 1)) {
        __atomic_store_n(&worker->newest, task->older, __ATOMIC_RELEASE);
        __atomic_signal_fence(__ATOMIC_SEQ_CST);
        if (__builtin_expect(!__atomic_load_n(&worker->attention, __ATOMIC_RELAXED) &&
                                 __atomic_load_n(&worker->shared, __ATOMIC_RELAXED) != task,
                             1)) {
            task->function(worker, task->argument);
            return;
        }
        __atomic_store_n(&worker->newest, task, __ATOMIC_RELEASE);
    }
    prony_task_wait_v1(worker, task);
}

#ifdef __cplusplus
}
#endif

#endif
