#include "kernels.h"

void runtime_main(void (*program)(void *context))
{
    program(NULL);
}

void runtime_tasks(void *context, job *root, void *data)
{
    root(context, 0, data);
}

void runtime_fork(void *context, size_t count, job *each, void *data)
{
    for (size_t i = 0; i < count; i++)
        each(context, i, data);
}

__attribute__((noinline)) static long fib(int n)
{
    return n < 2 ? n : fib(n - 1) + fib(n - 2);
}

long runtime_fib(void *context, int n)
{
    (void)context;
    return fib(n);
}

#define DEFINE_LOOP(name)                                                                          \
    void name##_loop(void *context, size_t count, void *data)                                      \
    {                                                                                              \
        (void)context;                                                                             \
        name##_range(0, count, data);                                                              \
    }
LOOPS(DEFINE_LOOP)
