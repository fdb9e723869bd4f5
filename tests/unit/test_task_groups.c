/* Locality on synthetic machines. Most tests start no threads, and step each worker themselves. */
#include "support/check.h"

#include "support/synthetic.h"
#include "tasks/placement.h"
#include "tasks/work_stealing.h"

#include <unistd.h>

static struct prony_task tasks[16];

static struct prony_tasks *build(int packages, int caches_each, int cores_each)
{
    struct machine machine = synthetic_machine(packages, caches_each, cores_each, 1);
    struct prony_tasks_options options = {.size = sizeof options, .workers = machine.cpu_count};
    struct prony_tasks *pool = NULL;
    assert_ok(pool_build(&machine, &options, &pool));
    return pool;
}

static struct task_worker *on_cpu(struct prony_tasks *pool, unsigned cpu)
{
    struct task_worker *worker = pool->workers;
    while (worker->cpu->id != cpu)
        worker++;
    return worker;
}

static void spawn_private(struct task_worker *worker, size_t first, size_t count)
{
    for (size_t i = first; i < first + count; i++)
        prony_task_spawn(&worker->stack, &tasks[i], NULL, NULL);
}

/* A worker that is parked shares all that it has. */
static void queue(struct task_worker *worker, size_t first, size_t count)
{
    worker->parked = true;
    worker->stack.attention = 1;
    spawn_private(worker, first, count);
    worker->parked = false;
}

static void a_group_pops_newest_first_and_thieves_steal_oldest_first(void **state)
{
    for (int packages = 2; packages <= 4; packages += 2) {
        struct prony_tasks *pool = build(packages, 1, 3);
        assert_int_equal(pool->group_count, packages);
        queue(on_cpu(pool, 0), 0, 9);
        assert_ptr_equal(find_task(on_cpu(pool, 1)), &tasks[8]);

        /* One thief takes half of the eight, for its whole group. */
        assert_ptr_equal(find_task(on_cpu(pool, 3)), &tasks[0]);
        assert_ptr_equal(find_task(on_cpu(pool, 4)), &tasks[3]);
        assert_ptr_equal(find_task(on_cpu(pool, 5)), &tasks[2]);
        assert_ptr_equal(find_task(on_cpu(pool, 3)), &tasks[1]);
        struct prony_tasks_statistics statistics = report_of(pool);
        assert_int_equal(statistics.steals, 1);
        assert_int_equal(statistics.stolen, 4);
        assert_ptr_equal(find_task(on_cpu(pool, 2)), &tasks[7]);
        prony_tasks_close(pool);
    }
}

static void nobody_steals_while_a_neighbour_holds_work(void **state)
{
    for (int packages = 2; packages <= 4; packages += 2) {
        struct prony_tasks *pool = build(packages, 1, 3);
        struct task_worker *searching = on_cpu(pool, 3), *neighbour = on_cpu(pool, 4);
        queue(on_cpu(pool, 0), 0, 8);
        spawn_private(neighbour, 8, 2);
        assert_null(find_task(searching));

        for (size_t oldest = 8; oldest < 10; oldest++) {
            searching->group->searching = pool->searching = 1;
            request_tasks(searching);
            share_tasks(neighbour);
            assert_ptr_equal(find_task(searching), &tasks[oldest]);
            assert_int_equal(searching->group->steals, 0);
        }
        assert_ptr_equal(find_task(searching), &tasks[0]);
        prony_tasks_close(pool);
    }
}

static void sharing_is_forced_on_a_busy_worker(void **state)
{
    struct prony_tasks *pool = build(2, 1, 2);
    spawn_private(on_cpu(pool, 0), 0, 3);
    spawn_private(on_cpu(pool, 3), 3, 3);
    assert_int_equal(force_sharing(on_cpu(pool, 2)), pool->has_membarrier);
    assert_ptr_equal(find_task(on_cpu(pool, 2)), pool->has_membarrier ? &tasks[3] : NULL);
    prony_tasks_close(pool);
}

static void thieves_try_the_nearest_group_first(void **state)
{
    struct prony_tasks *pool = build(4, 2, 1);
    for (unsigned cpu = 0; cpu < 8; cpu++)
        if (cpu != 5)
            queue(on_cpu(pool, cpu), cpu, 1);
    assert_ptr_equal(find_task(on_cpu(pool, 5)), &tasks[4]);
    for (int others = 0; others < 6; others++)
        assert_non_null(find_task(on_cpu(pool, 5)));
    assert_null(find_task(on_cpu(pool, 5)));
    prony_tasks_close(pool);
}

static void a_group_has_one_thief(void **state)
{
    struct prony_tasks *pool = build(2, 1, 2);
    queue(on_cpu(pool, 0), 0, 4);
    on_cpu(pool, 2)->group->has_thief = true;
    assert_null(find_task(on_cpu(pool, 3)));
    prony_tasks_close(pool);
}

static atomic_uint thieves[4], steals, faults;

/* Sleeps, to give a second thief time to race. */
static void check_steal(const struct task_worker *thief, const struct worker_group *victim)
{
    atomic_uint *count = &thieves[thief->cpu->l3cache];
    faults += ++*count != 1 || !thief->group->has_thief;
    faults += thief->group == victim || thief->group->length > 0;
    usleep(50);
    --*count;
    steals++;
}

static void sleep_briefly(struct prony_worker *worker, size_t begin, size_t end, void *count)
{
    usleep(begin % 3 * 40);
    *(atomic_size_t *)count += end - begin;
}

static void run_sleeping_loop(struct prony_worker *worker, void *count)
{
    prony_task_for(worker, 0, 200, 1, sleep_briefly, count);
}

static void real_threads_keep_to_those_rules(void **state)
{
    for (int packages = 2; packages <= 4; packages += 2) {
        struct prony_tasks *pool = build(packages, 1, 4);
        pool->on_steal = check_steal;
        assert_ok(pool_start(pool));
        for (steals = 0; steals < 200;) {
            atomic_size_t count = 0;
            prony_tasks_run(pool, run_sleeping_loop, &count);
            assert_int_equal(count, 200);
        }
        struct prony_tasks_statistics statistics = report_of(pool);
        assert_int_equal(statistics.steals, steals);
        assert_int_equal(faults, 0);
        prony_tasks_close(pool);
    }
}

static void workers_spread_over_allowed_cores_first(void **state)
{
    struct machine machine = synthetic_machine(2, 1, 3, 2);
    machine.cpus[0].allowed = machine.cpus[3].allowed = machine.cpus[9].allowed = false;
    unsigned cpus[9], cores = 0, all = 0;
    assert_ok(place_workers(&machine, 9, cpus));
    assert_int_not_equal(machine.cpus[cpus[0]].package, machine.cpus[cpus[1]].package);
    for (size_t i = 0; i < 9; i++) {
        cores |= (unsigned)(i < 5) << machine.cpus[cpus[i]].core;
        all |= 1U << cpus[i];
    }
    assert_int_equal(cores, 067);
    assert_int_equal(all, 06766);
    machine_close(&machine);
}

int main(void)
{
    alarm(400);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_group_pops_newest_first_and_thieves_steal_oldest_first),
        cmocka_unit_test(nobody_steals_while_a_neighbour_holds_work),
        cmocka_unit_test(sharing_is_forced_on_a_busy_worker),
        cmocka_unit_test(thieves_try_the_nearest_group_first),
        cmocka_unit_test(a_group_has_one_thief),
        cmocka_unit_test(real_threads_keep_to_those_rules),
        cmocka_unit_test(workers_spread_over_allowed_cores_first),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
