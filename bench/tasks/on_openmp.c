/* An ordinary OpenMP program, which knows nothing of Prony. */
#include "kernels.h"

#include <omp.h>

void runtime_main(void (*program)(void *context))
{
    /* Like the other runtimes, this one starts its threads before anything is timed. */
    static _Atomic int started;
#pragma omp parallel
    started++;
    program(NULL);
}

void runtime_tasks(void *context, job *root, void *data)
{
#pragma omp parallel
#pragma omp single
    root(context, 0, data);
}

void runtime_fork(void *context, size_t count, job *each, void *data)
{
    for (size_t i = 0; i < count; i++) {
#pragma omp task firstprivate(each)
        each(context, i, data);
    }
#pragma omp taskwait
}

long runtime_fib(void *context, int n)
{
    if (n < 2)
        return n;
    long a, b;
#pragma omp task shared(a)
    a = runtime_fib(context, n - 1);
    b = runtime_fib(context, n - 2);
#pragma omp taskwait
    return a + b;
}

/* A static schedule, by hand, so that a thread's share is one call as in the other runtimes. */
static void run_share(range_job *range, size_t count, void *data)
{
    size_t thread = (size_t)omp_get_thread_num(), team = (size_t)omp_get_num_threads();
    range(count * thread / team, count * (thread + 1) / team, data);
}

#define DEFINE_LOOP(name)                                                                          \
    void name##_loop(void *context, size_t count, void *data)                                      \
    {                                                                                              \
        (void)context;                                                                             \
        _Pragma("omp parallel") run_share(name##_range, count, data);                              \
    }
LOOPS(DEFINE_LOOP)
