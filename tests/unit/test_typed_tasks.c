/* Typed tasks, on real threads. The alarm turns a hang into a failure. PRONY_STRESS_S lengthens the
 * stress test. */
#include "support/check.h"

#include "base/array.h"
#include "base/clock.h"
#include "support/synthetic.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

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

static void every_spawn_is_counted(void **state)
{
    for (unsigned workers = 1; workers <= 4; workers++) {
        struct prony_tasks *pool = start_pool(workers, 0);
        assert_int_equal(PRONY_RUN(fib, pool, 22), 17711);
        assert_int_equal(report_of(pool).spawned, 28657 - 1); /* fib(23) - 1 */
        prony_tasks_close(pool);
    }
}

struct record {
    double numbers[6];
    struct prony_worker *runner;
};

static PRONY_TASK(struct record, gather, char, double, struct record, const short *, int (*)(int),
                  atomic_bool *);

static struct record gather(struct prony_worker *worker, char a, double b, struct record c,
                            const short *d, int (*e)(int), atomic_bool *started)
{
    *started = true;
    return (struct record){{a, b, c.numbers[5], *d, e(-5)}, worker};
}

static PRONY_TASK(struct record, spawn_gather, bool);

static struct record spawn_gather(struct prony_worker *worker, bool waits_for_thief)
{
    atomic_bool started = false;
    struct record given = {.numbers[5] = 3};
    char first = 1;
    short fourth = 4;
    PRONY_FUTURE(gather) future;
    PRONY_SPAWN(gather, worker, &future, first++, 2.5, given, &fourth, abs, &started);
    given.numbers[5] = -1; /* the task has its own copy */
    /* Its spawns answer requests for work where the kernel lacks membarrier. */
    while (waits_for_thief && !started && fib(worker, 2))
        sched_yield();
    struct record got = PRONY_JOIN(gather, worker, &future);
    got.numbers[5] = first;
    got.runner = got.runner == worker ? NULL : got.runner;
    return got;
}

static void values_are_copied_whoever_runs_the_task(void **state)
{
    static const double expected[] = {1, 2.5, 3, 4, 5, 2};
    for (unsigned workers = 1; workers <= 2; workers++) {
        struct prony_tasks *pool = start_pool(workers, 0);
        struct record got = PRONY_RUN(spawn_gather, pool, workers > 1);
        assert_memory_equal(got.numbers, expected, sizeof expected);
        assert_int_equal(got.runner != NULL, workers > 1);
        prony_tasks_close(pool);
    }
}

static PRONY_VOID_TASK(visit, int *);

static void visit(struct prony_worker *worker, int *visits)
{
    ++*visits;
}

static PRONY_VOID_TASK(visit_twice, int *, size_t);

static void visit_twice(struct prony_worker *worker, int *visits, size_t count)
{
    PRONY_FUTURE(visit) *futures = malloc((count + 1) * sizeof *futures);
    require(futures);
    for (size_t i = 0; i < count; i++)
        PRONY_SPAWN(visit, worker, &futures[i], &visits[i]);
    PRONY_JOIN_ALL(visit, worker, futures, count);
    for (size_t i = count; i-- > 0;)
        PRONY_SPAWN(visit, worker, &futures[i], &visits[i]);
    PRONY_JOIN_ALL(visit, worker, futures, count);
    free(futures);
}

static void join_all_runs_each_task_once(void **state)
{
    static const size_t counts[] = {0, 1, 2, 5000};
    struct prony_tasks *pool = start_pool(3, 0);
    for (size_t i = 0; i < LENGTH(counts); i++) {
        int visits[5001] = {0};
        PRONY_RUN(visit_twice, pool, visits, counts[i]);
        for (size_t j = 0; j < LENGTH(visits); j++)
            assert_int_equal(visits[j], j < counts[i] ? 2 : 0);
    }
    prony_tasks_close(pool);
}

/* The stress test hashes an irregular tree, with a different way to join at each node. */

enum { MAX_CHILDREN = 5, TREE_DEPTH = 8 };

static uint64_t child_of(uint64_t seed, size_t index)
{
    seed = (seed + index + 1) * UINT64_C(0x9e3779b97f4a7c15);
    return seed ^ seed >> 29;
}

static size_t child_count(uint64_t seed, int depth)
{
    return depth > 0 ? seed % (MAX_CHILDREN + 1) : 0;
}

static uint64_t hash_serially(uint64_t seed, int depth)
{
    uint64_t hash = seed;
    for (size_t i = 0; i < child_count(seed, depth); i++)
        hash += (2 * i + 3) * hash_serially(child_of(seed, i), depth - 1);
    return hash;
}

static void increment(struct prony_worker *worker, void *number)
{
    ++*(uint64_t *)number;
}

static PRONY_TASK(uint64_t, hash_tree, uint64_t, int);

static uint64_t hash_tree(struct prony_worker *worker, uint64_t seed, int depth)
{
    PRONY_FUTURE(hash_tree) children[MAX_CHILDREN];
    size_t count = child_count(seed, depth), turn = seed >> 40;
    for (size_t i = 0; i < count; i++)
        PRONY_SPAWN(hash_tree, worker, &children[i], child_of(seed, i), depth - 1);

    uint64_t hash = seed - 1;
    struct prony_task untyped;
    prony_task_spawn(worker, &untyped, increment, &hash);
    bool untyped_first = seed >> 20 & 1, all_at_once = seed >> 21 & 1;
    if (untyped_first)
        prony_task_join(worker, &untyped);
    if (all_at_once)
        PRONY_JOIN_ALL(hash_tree, worker, children, count);
    uint64_t below = 0;
    for (size_t left = count; left-- > 0;) {
        size_t i = (left + turn) % count;
        below += (2 * i + 3) *
                 (all_at_once ? children[i].result : PRONY_JOIN(hash_tree, worker, &children[i]));
    }
    if (!untyped_first)
        prony_task_join(worker, &untyped);
    return hash + below;
}

static atomic_bool stops_limiting;

static void *vary_limit(void *pool)
{
    for (uint64_t step = 0; !stops_limiting; step++) {
        prony_tasks_limit(pool, child_of(step, 0) % 5);
        usleep(200);
    }
    return NULL;
}

static void results_survive_stealing_and_parking(void **state)
{
    static const struct {
        unsigned workers;
        int packages;
    } shapes[] = {{2, 0}, {3, 2}, {8, 2}};
    const char *seconds = getenv("PRONY_STRESS_S");
    int64_t each_ns = (seconds ? strtol(seconds, NULL, 10) : 2) * SECOND / (int64_t)LENGTH(shapes);

    for (size_t i = 0; i < LENGTH(shapes); i++) {
        struct prony_tasks *pool = start_pool(shapes[i].workers, shapes[i].packages);
        pthread_t limiter;
        stops_limiting = false;
        assert_int_equal(pthread_create(&limiter, NULL, vary_limit, pool), 0);
        alarm(120 + (unsigned)(each_ns / SECOND));
        int64_t end_ns = monotonic_ns() + each_ns;
        while (monotonic_ns() < end_ns || report_of(pool).shared == 0) {
            uint64_t seed = next_random();
            assert_int_equal(PRONY_RUN(hash_tree, pool, seed, TREE_DEPTH),
                             hash_serially(seed, TREE_DEPTH));
        }
        stops_limiting = true;
        pthread_join(limiter, NULL);
        prony_tasks_close(pool);
    }
}

int main(void)
{
    alarm(120);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_spawn_is_counted),
        cmocka_unit_test(values_are_copied_whoever_runs_the_task),
        cmocka_unit_test(join_all_runs_each_task_once),
        cmocka_unit_test(results_survive_stealing_and_parking),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
