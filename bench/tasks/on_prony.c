/* MAX_SLOWDOWN, in percent, turns the governor on. */
#include "kernels.h"

#include <prony/tasks.h>
#include <stdio.h>
#include <stdlib.h>

struct fork {
    struct prony_task task;
    job *each;
    size_t index;
    void *data;
};

static double setting(const char *name)
{
    const char *text = getenv(name);
    return text ? strtod(text, NULL) : 0;
}

static void run_program(struct prony_worker *worker, void *program)
{
    (*(void (**)(void *))program)(worker);
}

void runtime_main(void (*program)(void *context))
{
    struct prony_governor_options governor = {.size = sizeof governor,
                                              .max_slowdown_pct = setting("MAX_SLOWDOWN")};
    struct prony_tasks_options options = {
        .size = sizeof options,
        .workers = (size_t)setting("OMP_NUM_THREADS"),
        .governor = governor.max_slowdown_pct > 0 ? &governor : NULL,
    };
    struct prony_tasks *pool;
    if (prony_tasks_open(&options, &pool) < 0) {
        fprintf(stderr, "%s\n", prony_last_error());
        exit(1);
    }
    prony_tasks_run(pool, run_program, &program);
    prony_tasks_close(pool);
}

void runtime_tasks(void *context, job *root, void *data)
{
    root(context, 0, data);
}

static void run_fork(struct prony_worker *worker, void *argument)
{
    const struct fork *fork = argument;
    fork->each(worker, fork->index, fork->data);
}

void runtime_fork(void *context, size_t count, job *each, void *data)
{
    struct fork forks[MAX_FORKS];
    for (size_t i = count; i-- > 0;) {
        forks[i].each = each;
        forks[i].index = i;
        forks[i].data = data;
        prony_task_spawn(context, &forks[i].task, run_fork, &forks[i]);
    }
    for (size_t i = 0; i < count; i++)
        prony_task_join(context, &forks[i].task);
}

static inline PRONY_TASK(long, fib, int);

static inline long fib(struct prony_worker *worker, int n)
{
    if (n < 2)
        return n;
    PRONY_FUTURE(fib) left;
    PRONY_SPAWN(fib, worker, &left, n - 1);
    long right = fib(worker, n - 2);
    return PRONY_JOIN(fib, worker, &left) + right;
}

long runtime_fib(void *context, int n)
{
    return fib(context, n);
}

#define DEFINE_LOOP(name)                                                                          \
    static void name##_body(struct prony_worker *worker, size_t begin, size_t end, void *data)     \
    {                                                                                              \
        (void)worker;                                                                              \
        name##_range(begin, end, data);                                                            \
    }                                                                                              \
    void name##_loop(void *context, size_t count, void *data)                                      \
    {                                                                                              \
        prony_task_for(context, 0, count, 0, name##_body, data);                                   \
    }
LOOPS(DEFINE_LOOP)
