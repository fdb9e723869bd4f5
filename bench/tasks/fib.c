/* fib(35) with no cutoff: 15 million tasks that do nothing else. */
#include "kernels.h"

static long answer;

static void fib_root(void *context, size_t index, void *data)
{
    (void)index, (void)data;
    answer = runtime_fib(context, 35);
}

static void fib_round(void *context)
{
    runtime_tasks(context, fib_root, NULL);
}

static bool fib_is_right(void)
{
    return answer == 9227465;
}

const struct kernel fib_kernel = {.name = "fib", .round = fib_round, .is_right = fib_is_right};
