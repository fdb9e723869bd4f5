/* Code compiled against release 1.0.0's inline functions, on today's scheduler. */
#include "support/check.h"

#include "support/tasks_1_0.h"

#include <sched.h>
#include <stdatomic.h>
#include <unistd.h>

enum { FANOUT = 3, DEPTH = 8, LEAVES = 6561, SPAWNS = (LEAVES * FANOUT - 1) / (FANOUT - 1) - 1 };

static struct prony_tasks *open_pool(size_t workers)
{
    struct prony_tasks_options options = {.size = sizeof options, .workers = workers};
    struct prony_tasks *pool;
    alarm(120);
    assert_ok(prony_tasks_open(&options, &pool));
    return pool;
}

/* Replaces a depth with the number of leaves below it. The order of joins varies with the depth. */
static void count_leaves(struct prony_worker *worker, void *argument)
{
    int *number = argument, depth = *number, below[FANOUT];
    struct prony_task tasks[FANOUT];
    *number = depth == 0;
    if (depth == 0)
        return;
    for (int i = 0; i < FANOUT; i++) {
        below[i] = depth - 1;
        prony_task_spawn(worker, &tasks[i], count_leaves, &below[i]);
    }
    for (int i = FANOUT; i-- > 0;) {
        prony_task_join(worker, &tasks[(i + depth) % FANOUT]);
        *number += below[(i + depth) % FANOUT];
    }
}

static void results_and_counts_are_right(void **state)
{
    enum { ROUNDS = 30 };
    for (unsigned workers = 1; workers <= 8; workers *= 2) {
        struct prony_tasks *pool = open_pool(workers);
        for (int round = 0; round < ROUNDS; round++) {
            int number = DEPTH;
            prony_tasks_limit(pool, next_random() % (workers + 1));
            prony_tasks_run(pool, count_leaves, &number);
            assert_int_equal(number, LEAVES);
        }
        struct prony_tasks_statistics statistics = {.size = sizeof statistics};
        assert_ok(prony_tasks_report(pool, &statistics));
        assert_int_equal(statistics.spawned, ROUNDS * SPAWNS);
        prony_tasks_close(pool);
    }
}

static void note_worker(struct prony_worker *worker, void *runner)
{
    *(struct prony_worker * _Atomic *)runner = worker;
}

/* The spawns in the loop answer requests for work where the kernel lacks membarrier. */
static void wait_for_another_worker(struct prony_worker *worker, void *was_shared)
{
    struct prony_worker *_Atomic runner = NULL, *_Atomic ignored;
    struct prony_task task, poll;
    prony_task_spawn(worker, &task, note_worker, &runner);
    while (!runner) {
        prony_task_spawn(worker, &poll, note_worker, &ignored);
        prony_task_join(worker, &poll);
        sched_yield();
    }
    prony_task_join(worker, &task);
    *(bool *)was_shared = runner != worker;
}

static void another_worker_can_take_a_task(void **state)
{
    struct prony_tasks *pool = open_pool(2);
    bool was_shared = false;
    prony_tasks_run(pool, wait_for_another_worker, &was_shared);
    assert_true(was_shared);
    prony_tasks_close(pool);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(results_and_counts_are_right),
        cmocka_unit_test(another_worker_can_take_a_task),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
