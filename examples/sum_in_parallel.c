/* Fills an array with a parallel loop, adds it up with a reduction, and finds its largest value
 * with typed tasks. The first two are repeated, on as many workers as the governor finds useful.
 * `prony get 'app.*'` shows the governor's decisions meanwhile.
 *
 *     cc -O2 sum_in_parallel.c $(pkg-config --cflags --libs prony) -o sum_in_parallel
 */
#include <prony/tasks.h>

#include <stdio.h>
#include <stdlib.h>

enum { COUNT = 1 << 23, ROUNDS = 50, SERIAL_COUNT = 8192 };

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

static PRONY_TASK(double, largest, const double *, size_t);

static double largest(struct prony_worker *worker, const double *first, size_t count)
{
    if (count <= SERIAL_COUNT) {
        double most = first[0];
        for (size_t i = 1; i < count; i++)
            most = first[i] > most ? first[i] : most;
        return most;
    }
    size_t half = count / 2;
    PRONY_FUTURE(largest) upper_half;
    PRONY_SPAWN(largest, worker, &upper_half, first + half, count - half);
    double lower = largest(worker, first, half);
    double upper = PRONY_JOIN(largest, worker, &upper_half);
    return lower > upper ? lower : upper;
}

static PRONY_TASK(double, fill_and_sum);

static double fill_and_sum(struct prony_worker *worker)
{
    double total = 0;
    prony_task_for(worker, 0, COUNT, 0, fill, NULL);
    prony_task_reduce(worker, 0, COUNT, 0, sum, add, NULL, &total, sizeof total);
    return total;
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
        total = PRONY_RUN(fill_and_sum, pool);
    double most = PRONY_RUN(largest, pool, values, COUNT);

    struct prony_tasks_statistics statistics = {.size = sizeof statistics};
    prony_tasks_report(pool, &statistics);
    printf("%.0f, the sum of values up to %.0f, by %u workers, which were parked for %.2f s\n",
           total, most, statistics.workers, statistics.parked_s);
    prony_tasks_close(pool);
    return EXIT_SUCCESS;
}
