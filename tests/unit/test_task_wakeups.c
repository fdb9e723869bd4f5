/* A lost wake-up hangs, which the alarm turns into a failure. PRONY_STRESS_S lengthens the run. */
#include "support/check.h"

#include "base/array.h"
#include "base/clock.h"
#include "support/synthetic.h"

#include <linux/membarrier.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

/* No task leaves until all have arrived, so each needs its own worker. */
struct barrier {
    unsigned size;
    atomic_uint arrived;
};

static void wait_at_barrier(struct prony_worker *worker, void *argument)
{
    struct barrier *barrier = argument;
    for (barrier->arrived++; barrier->arrived < barrier->size;)
        usleep(1);
}

static void spawn_barrier_tasks(struct prony_worker *worker, void *argument)
{
    struct barrier *barrier = argument;
    struct prony_task tasks[16];
    for (unsigned i = 1; i < barrier->size; i++)
        prony_task_spawn(worker, &tasks[i], wait_at_barrier, barrier);
    wait_at_barrier(worker, barrier);
    for (unsigned i = barrier->size; i-- > 1;)
        prony_task_join(worker, &tasks[i]);
}

/* The pauses straddle the moment at which workers give up and sleep. */
static void no_wake_up_is_lost(void **state)
{
    static const struct {
        unsigned workers;
        int packages;
    } shapes[] = {{2, 0}, {3, 2}, {8, 2}};
    long commands = syscall(SYS_membarrier, MEMBARRIER_CMD_QUERY, 0, 0);
    if (commands < 0 || !(commands & MEMBARRIER_CMD_PRIVATE_EXPEDITED))
        skip("needs membarrier");

    const char *seconds = getenv("PRONY_STRESS_S");
    int64_t each_ns = (seconds ? strtol(seconds, NULL, 10) : 3) * SECOND / (int64_t)LENGTH(shapes);

    for (size_t i = 0; i < LENGTH(shapes); i++) {
        struct prony_tasks *pool = start_pool(shapes[i].workers, shapes[i].packages);
        uint64_t shared_tasks = 0;
        for (int64_t end_ns = monotonic_ns() + each_ns; monotonic_ns() < end_ns;) {
            struct barrier barrier = {.size = 2 + next_random() % (shapes[i].workers - 1)};
            alarm(120);
            prony_tasks_limit(pool, next_random() % 2 ? barrier.size : 0);
            for (int64_t go_ns = monotonic_ns() + (int64_t)(next_random() % 120000);
                 monotonic_ns() < go_ns;)
                continue;
            prony_tasks_run(pool, spawn_barrier_tasks, &barrier);
            shared_tasks += barrier.size - 1;
        }
        assert_int_equal(report_of(pool).shared, shared_tasks);
        prony_tasks_close(pool);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(no_wake_up_is_lost)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
