/*
 * A fork-join task runtime with a work-stealing scheduler, and a governor for concurrency
 * throttling. The governor parks (suspends) worker threads that use power without making the
 * program faster. It can also control other thread pools. Errors and option structs follow the
 * conventions in board.h.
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
    /*
     * Slows the core of a parked worker by clock modulation. Requires root, an Intel processor and
     * pinned workers.
     */
    PRONY_GOVERNOR_DUTY_CYCLE = 1
};

struct prony_governor_options {
    size_t size;
    double max_slowdown_pct; /* slowdown allowed from running fewer workers; 0 means 5 */
    double power_cap_w;      /* limit on system.power_w, at any slowdown; 0 means no limit */
    const char *name;        /* meters are published as app.NAME.*; NULL means "governor" */
    const char *directory;   /* the board's directory, as for prony_board_open() */
    uint64_t flags;          /* bitwise OR of enum prony_governor_flag values */
};

/*
 * Creates a governor for `workers` threads, numbered from 0. If the threads are pinned, pass the
 * CPU of each in `cpus`, and the governor parks workers in the package that is saturated. Otherwise
 * pass NULL. `options` may be NULL. The governor reads the board of a running daemon if there is
 * one, and otherwise samples the meters itself.
 */
int prony_governor_open(unsigned workers, const unsigned *cpus,
                        const struct prony_governor_options *options,
                        struct prony_governor **governor);
void prony_governor_close(struct prony_governor *governor);

/*
 * Reports the total work that the workers have done since the previous call, in any unit, and
 * returns the number of workers that should run from now on. Call it every 5 to 100 ms, from one
 * thread at a time.
 */
unsigned prony_governor_update(struct prony_governor *governor, double work);

/*
 * Returns nonzero if this worker is allowed to run, as worker 0 always is. Any thread may call this
 * function at any time.
 */
int prony_governor_admits(const struct prony_governor *governor, unsigned worker);

/* Tasks --------------------------------------------------------------------------------------- */

struct prony_tasks;
struct prony_worker;
struct prony_task;

/*
 * A task must join every task that it spawns before it returns. It must not exit by an exception or
 * by longjmp().
 */
typedef void prony_task_function(struct prony_worker *worker, void *argument);

struct prony_tasks_options {
    size_t size;
    size_t workers; /* 0 means one per CPU that the affinity mask and the CPU quota allow */
    const struct prony_governor_options *governor; /* NULL means no governor */
};

/* Starts a pool of worker threads. `options` may be NULL. */
int prony_tasks_open(const struct prony_tasks_options *options, struct prony_tasks **pool);
void prony_tasks_close(struct prony_tasks *pool);

/*
 * Runs a task to completion, with the calling thread as worker 0. Concurrent calls on one pool are
 * serialized. A call from one of the pool's own tasks calls `function` directly.
 */
void prony_tasks_run(struct prony_tasks *pool, prony_task_function *function, void *argument);

/*
 * Limits the number of active workers to `workers`, and parks the rest; 0 removes the limit. Any
 * thread may call this function at any time.
 */
void prony_tasks_limit(struct prony_tasks *pool, unsigned workers);

/* Totals since the pool was opened. */
struct prony_tasks_statistics {
    size_t size; /* set by the caller, as in an option struct */
    unsigned workers, groups;
    uint64_t spawned;
    uint64_t shared; /* tasks run by a worker other than the one that spawned them */
    uint64_t steals; /* batches of tasks that one group of workers stole from another */
    uint64_t stolen; /* tasks in those batches */
    double parked_s; /* time parked during runs, summed over the workers */
};

int prony_tasks_report(struct prony_tasks *pool, struct prony_tasks_statistics *statistics);

/*
 * Spawns function(argument) as a task that other workers may run. `task` needs no initialization,
 * and must not be moved or freed until it has been joined. `worker` must be the one that was passed
 * to the calling function.
 */
static inline void prony_task_spawn(struct prony_worker *worker, struct prony_task *task,
                                    prony_task_function *function, void *argument);

/*
 * Waits until the task has finished, or runs it if no other worker has taken it. Join each task
 * exactly once. Any order is allowed, but joining the newest task first is fastest.
 */
static inline void prony_task_join(struct prony_worker *worker, struct prony_task *task);

/*
 * A parallel loop. Calls `body` on chunks of the range [begin, end), each of at most `grain`
 * indices. If `grain` is 0, the grain size is chosen automatically.
 */
typedef void prony_task_loop_body(struct prony_worker *worker, size_t begin, size_t end,
                                  void *argument);
void prony_task_for(struct prony_worker *worker, size_t begin, size_t end, size_t grain,
                    prony_task_loop_body *body, void *argument);

/*
 * A parallel reduction, divided into chunks as in prony_task_for(). `fold` accumulates one chunk
 * into `partial`, and `combine` merges `right` into `left`. On entry, `result` holds the identity
 * value, which is `size` bytes long; the call fails with -EINVAL if `size` exceeds 4096. Chunks are
 * combined in index order, and always in the same grouping for a given `grain`, so even a
 * floating-point sum is reproducible. The partial results that the runtime creates are aligned to
 * 64 bytes.
 */
typedef void prony_task_fold(struct prony_worker *worker, size_t begin, size_t end, void *argument,
                             void *partial);
typedef void prony_task_combine(void *left, const void *right, void *argument);
int prony_task_reduce(struct prony_worker *worker, size_t begin, size_t end, size_t grain,
                      prony_task_fold *fold, prony_task_combine *combine, void *argument,
                      void *result, size_t size);

/* The rest is private. It is compiled into programs, so a new layout needs new symbol names. -- */

struct prony_task {
    prony_task_function *function;
    void *argument;
    struct prony_task *older;
    struct prony_task *before, *after; /* these and the next two are set once it is shared */
    void *queue, *spawner;
};

struct prony_worker {
    struct prony_task *newest; /* the newest task that has not been joined yet */
    struct prony_task *shared; /* this task and all older ones are available to other workers */
    uint64_t spawned;
    unsigned attention; /* another worker needs work, or this worker should park */
};

void prony_task_attend_v1(struct prony_worker *worker);
void prony_task_wait_v1(struct prony_worker *worker, struct prony_task *task);

/*
 * Both functions store `newest` and then load `attention`, with only a compiler barrier between. A
 * worker that depends on that order supplies the hardware memory barrier with membarrier(2).
 */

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
