/* Fills an array and adds it up, again and again, on as many workers as turn out to be of use.
 * `prony get 'app.*'` shows the governor's decisions meanwhile.
 *
 *     cc -O2 sum_in_parallel.c $(pkg-config --cflags --libs prony) -o sum_in_parallel
 */
#include <prony/tasks.h>

#include <stdio.h>
#include <stdlib.h>

enum { COUNT = 1 << 23, ROUNDS = 50 };

static double values[COUNT];

static void fill(struct prony_worker *worker, size_t begin, size_t end, void *argument)
{
    (void)worker, (void)argument;
    for (size_t i = begin; i < end; i++)
        values[i] = (double)i;
}

static void sum(struct prony_worker *worker, size_t begin, size_t end, void *argument, void *total)
{
    (void)worker, (void)argument;
    double part = 0;
    for (size_t i = begin; i < end; i++)
        part += values[i];
    *(double *)total += part;
}

static void add(void *left, const void *right, void *argument)
{
    (void)argument;
    *(double *)left += *(const double *)right;
}

static void fill_and_sum(struct prony_worker *worker, void *total)
{
    *(double *)total = 0;
    prony_task_for(worker, 0, COUNT, 0, fill, NULL);
    prony_task_reduce(worker, 0, COUNT, 0, sum, add, NULL, total, sizeof(double));
}

int main(void)
{
    struct prony_governor_options governor = {.size = sizeof governor};
    struct prony_tasks_options options = {.size = sizeof options, .governor = &governor};
    struct prony_tasks *pool;
    if (prony_tasks_open(&options, &pool) < 0) {
        fprintf(stderr, "%s\n", prony_last_error());
        return EXIT_FAILURE;
    }

    double total;
    for (int round = 0; round < ROUNDS; round++)
        prony_tasks_run(pool, fill_and_sum, &total);

    struct prony_tasks_statistics statistics = {.size = sizeof statistics};
    prony_tasks_report(pool, &statistics);
    printf("%.0f, by %u workers, which were parked for %.2f s\n", total, statistics.workers,
           statistics.parked_s);
    prony_tasks_close(pool);
    return EXIT_SUCCESS;
}
