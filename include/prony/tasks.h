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

/* Typed tasks --------------------------------------------------------------------------------- */

/*
 * PRONY_TASK(result, name, types...) declares `result name(struct prony_worker *, types...)` and
 * makes it usable with the macros below. PRONY_VOID_TASK(name, types...) does so for a function
 * with no result. Use them at file scope, after `static` or `static inline` if the function is
 * local to the file, and define the function as usual. There may be up to six types. Arguments and
 * results are copied by assignment, so a type must not be an array, a reference or itself const.
 *
 *     static inline PRONY_TASK(long, fib, int);
 *
 *     static inline long fib(struct prony_worker *worker, int n)
 *     {
 *         if (n < 2)
 *             return n;
 *         PRONY_FUTURE(fib) left;
 *         PRONY_SPAWN(fib, worker, &left, n - 1);
 *         long right = fib(worker, n - 2);
 *         return PRONY_JOIN(fib, worker, &left) + right;
 *     }
 *
 * Typed and untyped tasks follow the same rules, and may be mixed.
 */
#define PRONY_TASK(type, ...)                                                                      \
    PRONY_DECLARE_(type, PRONY_KEEP_, PRONY_FIRST_(__VA_ARGS__, ), __VA_ARGS__)
#define PRONY_VOID_TASK(...)                                                                       \
    PRONY_DECLARE_(void, PRONY_DROP_, PRONY_FIRST_(__VA_ARGS__, ), __VA_ARGS__)

/*
 * The type that holds one spawned call of `name`. A future needs no initialization, and must not be
 * moved, freed or spawned again until it has been joined.
 */
#define PRONY_FUTURE(name) struct prony_future_##name

/* PRONY_SPAWN(name, worker, future, arguments...) spawns name(worker, arguments...). */
#define PRONY_SPAWN(name, ...) prony_typed_spawn_##name(__VA_ARGS__)

/* Joins a future, as prony_task_join() does, and returns the function's result. */
#define PRONY_JOIN(name, worker, future) prony_typed_join_##name(worker, future)

/*
 * Joins the first `count` futures of an array, and leaves each result in futures[i].result. It is
 * fastest if they were spawned in index order.
 */
#define PRONY_JOIN_ALL(name, worker, futures, count) prony_typed_all_##name(worker, futures, count)

/* PRONY_RUN(name, pool, arguments...) is like prony_tasks_run(), and returns the result. */
#define PRONY_RUN(name, ...) prony_typed_run_##name(__VA_ARGS__)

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

__attribute__((cold)) void prony_task_attend_v1(struct prony_worker *worker);
__attribute__((cold)) void prony_task_wait_v1(struct prony_worker *worker, struct prony_task *task);

/* Inlining these early shows the compiler which paths are rare before it lays out a recursion. */
#define PRONY_EARLY_ __attribute__((always_inline, unused))

/*
 * Push and pop store `newest` and then load `attention`, with only a compiler barrier between. A
 * worker that depends on that order supplies the hardware memory barrier with membarrier(2).
 */

PRONY_EARLY_ static inline void prony_task_push_(struct prony_worker *worker,
                                                 struct prony_task *task,
                                                 prony_task_function *function, void *argument)
{
    task->function = function;
    task->argument = argument;
    task->older = worker->newest;
#if defined(__x86_64__) && !defined(__clang__)
    __asm__("inc{q} %0" : "+m"(worker->spawned)); /* gcc does not fuse an atomic store */
#else
    __atomic_store_n(&worker->spawned, worker->spawned + 1, __ATOMIC_RELAXED);
#endif
    __atomic_store_n(&worker->newest, task, __ATOMIC_RELEASE);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    if (__builtin_expect(__atomic_load_n(&worker->attention, __ATOMIC_RELAXED), 0))
        prony_task_attend_v1(worker);
}

/* Returns nonzero if the caller is to run the task. Otherwise the task has finished. */
PRONY_EARLY_ static inline int prony_task_pop_or_wait_(struct prony_worker *worker,
                                                       struct prony_task *task)
{
    if (__builtin_expect(worker->newest == task, 1)) {
        __atomic_store_n(&worker->newest, task->older, __ATOMIC_RELEASE);
        __atomic_signal_fence(__ATOMIC_SEQ_CST);
        if (__builtin_expect(!__atomic_load_n(&worker->attention, __ATOMIC_RELAXED) &&
                                 __atomic_load_n(&worker->shared, __ATOMIC_RELAXED) != task,
                             1))
            return 1;
        __atomic_store_n(&worker->newest, task, __ATOMIC_RELEASE);
    }
    prony_task_wait_v1(worker, task);
    return 0;
}

static inline void prony_task_spawn(struct prony_worker *worker, struct prony_task *task,
                                    prony_task_function *function, void *argument)
{
    prony_task_push_(worker, task, function, argument);
}

static inline void prony_task_join(struct prony_worker *worker, struct prony_task *task)
{
    if (prony_task_pop_or_wait_(worker, task))
        task->function(worker, task->argument);
}

/* clang-format off */

/* PRONY_EACH_(f, name, types...) is f(type, n) for each type, with a different n. */
#define PRONY_EACH_(f, ...)                                                                        \
    PRONY_EIGHTH_(__VA_ARGS__, PRONY_EACH6_, PRONY_EACH5_, PRONY_EACH4_, PRONY_EACH3_,             \
                  PRONY_EACH2_, PRONY_EACH1_, PRONY_EACH0_, )(f, __VA_ARGS__)
#define PRONY_EACH0_(f, name)
#define PRONY_EACH1_(f, name, t) f(t, 1)
#define PRONY_EACH2_(f, name, t, ...) f(t, 2) PRONY_EACH1_(f, name, __VA_ARGS__)
#define PRONY_EACH3_(f, name, t, ...) f(t, 3) PRONY_EACH2_(f, name, __VA_ARGS__)
#define PRONY_EACH4_(f, name, t, ...) f(t, 4) PRONY_EACH3_(f, name, __VA_ARGS__)
#define PRONY_EACH5_(f, name, t, ...) f(t, 5) PRONY_EACH4_(f, name, __VA_ARGS__)
#define PRONY_EACH6_(f, name, t, ...) f(t, 6) PRONY_EACH5_(f, name, __VA_ARGS__)
#define PRONY_FIRST_(a, ...) a
#define PRONY_EIGHTH_(a, b, c, d, e, f, g, h, ...) h

#define PRONY_MEMBER_(type, n) __typeof__(type) prony_##n;
#define PRONY_PARAMETER_(type, n) , __typeof__(type) prony_##n
#define PRONY_STORE_(type, n) prony_self->prony_##n = prony_##n;
#define PRONY_LOAD_(type, n) , prony_self->prony_##n

/* `if_result` is one of these two, and marks the code that a void function does without. */
#define PRONY_KEEP_(...) __VA_ARGS__
#define PRONY_DROP_(...)

#define PRONY_HELPER_ __attribute__((unused)) static inline

#ifdef __cplusplus
#define PRONY_CAST_(type, pointer) static_cast<type>(pointer)
#else
#define PRONY_CAST_(type, pointer) (pointer)
#endif

/*
 * The scheduler runs a future through prony_typed_call_NAME. A join that finds the task still
 * private calls the function directly, so the compiler can inline it and keep the result in a
 * register. The pointer at the end takes the user's semicolon. It also takes the function's
 * address, without which gcc does not inline a recursion's base case into its callers.
 */
#define PRONY_DECLARE_(...) PRONY_DECLARE_EXPANDED_(__VA_ARGS__)
#define PRONY_DECLARE_EXPANDED_(type, if_result, name, ...)                                        \
    __typeof__(type) name(struct prony_worker * PRONY_EACH_(PRONY_PARAMETER_, __VA_ARGS__));       \
    PRONY_FUTURE(name) {                                                                           \
        struct prony_task prony_link;                                                              \
        PRONY_EACH_(PRONY_MEMBER_, __VA_ARGS__)                                                    \
        if_result(__typeof__(type) result;)                                                        \
    };                                                                                             \
    PRONY_HELPER_ void prony_typed_call_##name(struct prony_worker *prony_on, void *prony_data)    \
    {                                                                                              \
        PRONY_FUTURE(name) *prony_self = PRONY_CAST_(PRONY_FUTURE(name) *, prony_data);            \
        (void)prony_self;                                                                          \
        if_result(prony_self->result =) name(prony_on PRONY_EACH_(PRONY_LOAD_, __VA_ARGS__));      \
    }                                                                                              \
    PRONY_EARLY_ static inline void prony_typed_spawn_##name(struct prony_worker *prony_on,        \
        PRONY_FUTURE(name) *prony_self PRONY_EACH_(PRONY_PARAMETER_, __VA_ARGS__))                 \
    {                                                                                              \
        PRONY_EACH_(PRONY_STORE_, __VA_ARGS__)                                                     \
        prony_task_push_(prony_on, &prony_self->prony_link, prony_typed_call_##name, prony_self);  \
    }                                                                                              \
    PRONY_EARLY_ static inline __typeof__(type)                                                    \
    prony_typed_join_##name(struct prony_worker *prony_on, PRONY_FUTURE(name) *prony_self)         \
    {                                                                                              \
        if (prony_task_pop_or_wait_(prony_on, &prony_self->prony_link))                            \
            if_result(return) name(prony_on PRONY_EACH_(PRONY_LOAD_, __VA_ARGS__));                \
        if_result(return prony_self->result;)                                                      \
    }                                                                                              \
    PRONY_HELPER_ void prony_typed_all_##name(struct prony_worker *prony_on,                       \
        PRONY_FUTURE(name) *prony_array, size_t prony_count)                                       \
    {                                                                                              \
        while (prony_count-- > 0)                                                                  \
            if (prony_task_pop_or_wait_(prony_on, &prony_array[prony_count].prony_link))           \
                prony_typed_call_##name(prony_on, &prony_array[prony_count]);                      \
    }                                                                                              \
    PRONY_HELPER_ __typeof__(type) prony_typed_run_##name(                                         \
        struct prony_tasks *prony_pool PRONY_EACH_(PRONY_PARAMETER_, __VA_ARGS__))                 \
    {                                                                                              \
        PRONY_FUTURE(name) prony_root, *prony_self = &prony_root;                                  \
        PRONY_EACH_(PRONY_STORE_, __VA_ARGS__)                                                     \
        prony_tasks_run(prony_pool, prony_typed_call_##name, prony_self);                          \
        if_result(return prony_self->result;)                                                      \
    }                                                                                              \
    __attribute__((used)) static __typeof__(type) (*const prony_typed_address_##name)(             \
        struct prony_worker * PRONY_EACH_(PRONY_PARAMETER_, __VA_ARGS__)) = name

/* clang-format on */

#ifdef __cplusplus
}
#endif

#endif
