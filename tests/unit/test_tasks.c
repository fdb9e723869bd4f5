/* The public calls, on real threads. The alarm turns a hang into a failure. */
#include "support/check.h"

#include "base/array.h"
#include "base/clock.h"
#include "support/synthetic.h"
#include "tasks/pool.h"

#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

enum { SIDE = 60, CHAIN = 3000, PADDING = 1024, FLAT = 20000 };

static void fib(struct prony_worker *worker, void *argument)
{
    long *n = argument;
    if (*n < 2)
        return;
    long a = *n - 1, b = *n - 2;
    struct prony_task task;
    prony_task_spawn(worker, &task, fib, &a);
    fib(worker, &b);
    prony_task_join(worker, &task);
    *n = a + b;
}

static void check_fib(struct prony_tasks *pool)
{
    long n = 20;
    prony_tasks_run(pool, fib, &n);
    assert_int_equal(n, 6765);
}

static void fib_without_helping(struct prony_worker *worker, void *n)
{
    worker_of(worker)->help_stack_limit = UINTPTR_MAX;
    fib(worker, n);
}

static void check_fib_with_a_full_stack(struct prony_tasks *pool)
{
    long n = 20;
    prony_tasks_run(pool, fib_without_helping, &n);
    assert_int_equal(n, 6765);
}

static int visits[SIDE][SIDE];

static void visit_cells(struct prony_worker *worker, size_t begin, size_t end, void *row)
{
    while (begin < end)
        ((int *)row)[begin++]++;
}

static void visit_rows(struct prony_worker *worker, size_t begin, size_t end, void *unused)
{
    for (size_t row = begin; row < end; row++)
        prony_task_for(worker, 0, SIDE, row % 7, visit_cells, visits[row]);
}

static void visit_all(struct prony_worker *worker, void *unused)
{
    prony_task_for(worker, 0, SIDE, 0, visit_rows, NULL);
}

static void check_nested_loops(struct prony_tasks *pool)
{
    memset(visits, 0, sizeof visits);
    prony_tasks_run(pool, visit_all, NULL);
    for (size_t i = 0; i < SIDE * SIDE; i++)
        assert_int_equal(visits[i / SIDE][i % SIDE], 1);
}

/* A hash of the sequence, which any change of order spoils, and a sum that rounding can. */
struct digest {
    alignas(64) uint64_t hash;
    uint64_t weight;
    double sum;
};

static void join_digests(void *left, const void *right, void *unused)
{
    struct digest *a = left;
    const struct digest *b = right;
    *a = (struct digest){a->hash * b->weight + b->hash, a->weight * b->weight, a->sum + b->sum};
}

static void digest_range(struct prony_worker *worker, size_t begin, size_t end, void *unused,
                         void *partial)
{
    if ((uintptr_t)partial % alignof(struct digest) != 0)
        abort();
    for (size_t i = begin; i < end; i++)
        join_digests(partial, &(struct digest){i, 31, 1 / (double)i}, NULL);
}

static void digest_all(struct prony_worker *worker, void *digest)
{
    prony_task_reduce(worker, 5, 5000, 3, digest_range, join_digests, NULL, digest,
                      sizeof(struct digest));
}

static void check_reduction(struct prony_tasks *pool)
{
    static double first_sum;
    struct digest serial = {.weight = 1}, parallel = serial;
    digest_range(NULL, 5, 5000, NULL, &serial);
    prony_tasks_run(pool, digest_all, &parallel);
    assert_int_equal(parallel.hash, serial.hash);
    assert_near(parallel.sum, serial.sum, 1e-12);
    first_sum = first_sum ? first_sum : parallel.sum;
    assert_near(parallel.sum, first_sum, 0);
}

static void increment(struct prony_worker *worker, void *count)
{
    ++*(long *)count;
}

/* Each link has a task to give away. Together they fill more than a quarter of an 8 MiB stack. */
static void descend(struct prony_worker *worker, void *argument)
{
    long *depth = argument, remaining = *depth - 1, leaf = 0;
    volatile char padding[PADDING];
    if (*depth == 0)
        return;
    struct prony_task deeper, aside;
    padding[remaining % PADDING] = 0;
    prony_task_spawn(worker, &aside, increment, &leaf);
    prony_task_spawn(worker, &deeper, descend, &remaining);
    prony_task_join(worker, &deeper);
    prony_task_join(worker, &aside);
    *depth = remaining + leaf + padding[(*depth - 1) % PADDING];
}

static void check_deep_recursion(struct prony_tasks *pool)
{
    long depth = CHAIN;
    prony_tasks_run(pool, descend, &depth);
    assert_int_equal(depth, CHAIN);
}

static void spawn_flat(struct prony_worker *worker, void *counts)
{
    static struct prony_task tasks[FLAT];
    for (size_t i = 0; i < FLAT; i++)
        prony_task_spawn(worker, &tasks[i], increment, (long *)counts + i);
    for (size_t i = 0, at = FLAT / 2; i < FLAT; i++, at = (at + 7) % FLAT) {
        prony_task_join(worker, &tasks[at]);
        increment(worker, (long *)counts + at);
    }
}

static void check_joins_in_any_order(struct prony_tasks *pool)
{
    static long counts[FLAT];
    memset(counts, 0, sizeof counts);
    prony_tasks_run(pool, spawn_flat, counts);
    for (size_t i = 0; i < FLAT; i++)
        assert_int_equal(counts[i], 2);
}

static void check_everything(struct prony_tasks *pool)
{
    check_fib(pool);
    check_fib_with_a_full_stack(pool);
    check_nested_loops(pool);
    check_reduction(pool);
    check_deep_recursion(pool);
    check_joins_in_any_order(pool);
}

static void answers_are_right_with_1_to_16_workers(void **state)
{
    for (unsigned workers = 1; workers <= 16; workers++) {
        struct prony_tasks *pool = start_pool(workers, workers % 3 * 2);
        check_everything(pool);
        assert_int_equal(report_of(pool).workers, workers);
        prony_tasks_close(pool);
    }
}

struct limit_changer {
    struct prony_tasks *pool;
    pthread_t thread;
    atomic_bool stop;
    atomic_uint changes;
};

static void *change_limit(void *argument)
{
    struct limit_changer *self = argument;
    for (unsigned seed = 1; !self->stop; self->changes++) {
        prony_tasks_limit(self->pool, (unsigned)rand_r(&seed) % (self->pool->worker_count + 1));
        usleep((unsigned)rand_r(&seed) % 200);
    }
    return NULL;
}

static void with_a_random_limit(struct prony_tasks *pool, void (*check)(struct prony_tasks *),
                                unsigned changes)
{
    struct limit_changer limit_changer = {.pool = pool};
    require(pthread_create(&limit_changer.thread, NULL, change_limit, &limit_changer) == 0);
    while (limit_changer.changes < changes)
        check(pool);
    limit_changer.stop = true;
    pthread_join(limit_changer.thread, NULL);
    assert_true(report_of(pool).parked_s > 0);
    prony_tasks_close(pool);
}

static void answers_are_right_while_the_limit_changes(void **state)
{
    with_a_random_limit(start_pool(2, 0), check_everything, 400);
    with_a_random_limit(start_pool(5, 2), check_everything, 400);
    with_a_random_limit(start_pool(16, 4), check_everything, 400);

    struct prony_governor_options governor = {.size = sizeof governor, .directory = scratch()};
    struct prony_tasks_options options = {sizeof options, 4, &governor};
    struct prony_tasks *pool = NULL;
    assert_ok(prony_tasks_open(&options, &pool));
    with_a_random_limit(pool, check_everything, 1500);
}

/* As on an old kernel, or under a seccomp filter. */
static void answers_are_right_without_membarrier(void **state)
{
    for (int packages = 1; packages <= 2; packages++) {
        struct machine machine = synthetic_machine(packages, 1, 4, 1);
        struct prony_tasks_options options = {.size = sizeof options, .workers = 4};
        struct prony_tasks *pool = NULL;
        assert_ok(pool_build(&machine, &options, &pool));
        pool->has_membarrier = false;
        assert_ok(pool_start(pool));
        with_a_random_limit(pool, check_everything, 400);
    }
}

static void idle_and_parked_workers_sleep(void **state)
{
    struct prony_tasks *pool = start_pool(4, 0);
    check_fib(pool);
    for (unsigned i = 1; i < 4; i++)
        while (pool->workers[i].sleep_state != IDLE)
            usleep(100);

    prony_tasks_limit(pool, 1);
    for (unsigned i = 1; i < 4; i++)
        while (pool->workers[i].sleep_state != BLOCKED)
            usleep(100);
    struct prony_tasks_statistics before = report_of(pool);
    int64_t start_ns = monotonic_ns();
    check_fib(pool);
    struct prony_tasks_statistics after = report_of(pool);
    assert_int_equal(after.shared, before.shared);
    assert_int_equal(after.spawned - before.spawned, 10945);
    assert_true(after.parked_s > 0 && after.parked_s < 3 * seconds_of(monotonic_ns() - start_ns));
    prony_tasks_close(pool);
}

static void the_affinity_mask_sets_the_size(void **state)
{
    cpu_set_t before, one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    require(sched_getaffinity(0, sizeof before, &before) == 0);
    require(sched_setaffinity(0, sizeof one, &one) == 0);
    struct prony_tasks *pool = start_pool(0, 0);
    sched_setaffinity(0, sizeof before, &before);
    assert_int_equal(report_of(pool).workers, 1);
    prony_tasks_close(pool);
}

static void run_within(struct prony_worker *worker, void *pool)
{
    long n = 10;
    prony_tasks_run(pool, fib, &n);
    if (n != 55)
        abort();
}

static void *call_often(void *pool)
{
    for (int i = 0; i < 50; i++)
        prony_tasks_run(pool, run_within, pool);
    return NULL;
}

static void concurrent_runs_are_serialized_and_may_nest(void **state)
{
    struct prony_tasks *pool = start_pool(3, 0);
    pthread_t other;
    require(pthread_create(&other, NULL, call_often, pool) == 0);
    call_often(pool);
    pthread_join(other, NULL);
    assert_int_equal(report_of(pool).spawned, 100 * 88);
    prony_tasks_close(pool);
}

static void count_indices(struct prony_worker *worker, size_t begin, size_t end, void *count)
{
    *(atomic_size_t *)count += end - begin;
}

static void run_edge_cases(struct prony_worker *worker, void *count)
{
    prony_task_for(worker, 7, 7, 0, count_indices, count);
    prony_task_for(worker, 9, 2, 0, count_indices, count);
    prony_task_for(worker, 1, SIZE_MAX, SIZE_MAX / 5, count_indices, count);
    if (prony_task_reduce(worker, 0, 1, 0, digest_range, join_digests, NULL, count, 4097) !=
        -EINVAL)
        abort();
}

static void odd_ranges_and_bad_options(void **state)
{
    struct prony_tasks *pool = start_pool(2, 0);
    atomic_size_t count = 0;
    prony_tasks_run(pool, run_edge_cases, &count);
    assert_int_equal(count, SIZE_MAX - 1);
    prony_tasks_close(pool);

    struct prony_governor_options governor = {.size = sizeof governor, .max_slowdown_pct = -1};
    struct prony_tasks_options options = {sizeof options, 2, &governor};
    assert_int_equal(prony_tasks_open(&options, &pool), -EINVAL);
    assert_contains(prony_last_error(), "slowdown");
    options.workers = 100000;
    assert_int_equal(prony_tasks_open(&options, &pool), -EINVAL);
    assert_contains(prony_last_error(), "at most 8192 workers");
}

int main(void)
{
    alarm(400);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(answers_are_right_with_1_to_16_workers),
        scratch_test(answers_are_right_while_the_limit_changes),
        cmocka_unit_test(answers_are_right_without_membarrier),
        cmocka_unit_test(idle_and_parked_workers_sleep),
        cmocka_unit_test(the_affinity_mask_sets_the_size),
        cmocka_unit_test(concurrent_runs_are_serialized_and_may_nest),
        cmocka_unit_test(odd_ranges_and_bad_options),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
