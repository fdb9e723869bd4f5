extern "C" {
#include "kernels.h"
}

#include <cstdlib>
#include <tbb/info.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>
#include <tbb/task_group.h>

void runtime_main(void (*program)(void *context))
{
    const char *workers = std::getenv("OMP_NUM_THREADS");
    tbb::task_arena arena(workers ? std::atoi(workers) : tbb::info::default_concurrency());
    arena.execute([&] {
        tbb::parallel_for(0, 1000, [](int) {}); // starts the threads
        program(nullptr);
    });
}

void runtime_tasks(void *context, job *root, void *data)
{
    root(context, 0, data);
}

void runtime_fork(void *context, size_t count, job *each, void *data)
{
    tbb::task_group group;
    for (size_t i = 1; i < count; i++)
        group.run([=] { each(context, i, data); });
    if (count > 0)
        each(context, 0, data);
    group.wait();
}

long runtime_fib(void *context, int n)
{
    if (n < 2)
        return n;
    long a;
    tbb::task_group group;
    group.run([&] { a = runtime_fib(context, n - 1); });
    long b = runtime_fib(context, n - 2);
    group.wait();
    return a + b;
}

#define DEFINE_LOOP(name)                                                                          \
    void name##_loop(void *, size_t count, void *data)                                             \
    {                                                                                              \
        tbb::parallel_for(tbb::blocked_range<size_t>(0, count),                                    \
                          [=](auto range) { name##_range(range.begin(), range.end(), data); });    \
    }
LOOPS(DEFINE_LOOP)
