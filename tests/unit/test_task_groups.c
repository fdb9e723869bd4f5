/* Locality, on machines that are made up. In most tests no thread starts, and the test moves each
 * worker itself. */
#include "support/check.h"

#include "support/synthetic.h"
#include "tasks/placement.h"
#include "tasks/queue.h"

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

static struct worker *on_cpu(struct prony_tasks *pool, unsigned cpu)
{
    struct worker *worker = pool->workers;
    while (worker->cpu->id != cpu)
        worker++;
    return worker;
}

static void hold(struct worker *worker, size_t first, size_t count)
{
    for (size_t i = first; i < first + count; i++)
        prony_task_spawn(&worker->stack, &tasks[i], NULL, NULL);
}

/* A worker that is parked shares all that it has. */
static void queue(struct worker *worker, size_t first, size_t count)
{
    worker->parked = true;
    worker->stack.attention = 1;
    hold(worker, first, count);
    worker->parked = false;
}

static void a_group_is_served_newest_first_and_robbed_oldest_first(void **state)
{
    for (int packages = 2; packages <= 4; packages += 2) {
        struct prony_tasks *pool = build(packages, 1, 3);
        assert_int_equal(pool->group_count, packages);
        queue(on_cpu(pool, 0), 0, 9);
        assert_ptr_equal(find_task(on_cpu(pool, 1)), &tasks[8]);

        /* One thief takes half of the eight, and its whole group lives on that. */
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
        struct worker *hungry = on_cpu(pool, 3), *neighbour = on_cpu(pool, 4);
        queue(on_cpu(pool, 0), 0, 8);
        hold(neighbour, 8, 2);
        assert_null(find_task(hungry));

        for (size_t oldest = 8; oldest < 10; oldest++) {
            hungry->group->hungry = pool->hungry = 1;
            ask_for_tasks(hungry);
            share_tasks(neighbour);
            assert_ptr_equal(find_task(hungry), &tasks[oldest]);
            assert_int_equal(hungry->group->steals, 0);
        }
        assert_ptr_equal(find_task(hungry), &tasks[0]);
        prony_tasks_close(pool);
    }
}

static void a_worker_that_does_not_answer_is_shared_for(void **state)
{
    struct prony_tasks *pool = build(2, 1, 2);
    hold(on_cpu(pool, 0), 0, 3);
    hold(on_cpu(pool, 3), 3, 3);
    assert_int_equal(force_sharing(on_cpu(pool, 2)), pool->can_fence_others);
    assert_ptr_equal(find_task(on_cpu(pool, 2)), pool->can_fence_others ? &tasks[3] : NULL);
    prony_tasks_close(pool);
}

static void the_nearest_group_is_robbed_first(void **state)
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

/* It dawdles, to give a second thief its chance. */
static void watch_steal(const struct worker *thief, const struct group *victim)
{
    atomic_uint *count = &thieves[thief->cpu->l3cache];
    faults += ++*count != 1 || !thief->group->has_thief;
    faults += thief->group == victim || thief->group->length > 0;
    usleep(50);
    --*count;
    steals++;
}

static void nap(struct prony_worker *worker, size_t begin, size_t end, void *count)
{
    usleep(begin % 3 * 40);
    *(atomic_size_t *)count += end - begin;
}

static void nap_often(struct prony_worker *worker, void *count)
{
    prony_task_for(worker, 0, 200, 1, nap, count);
}

static void real_threads_keep_to_those_rules(void **state)
{
    for (int packages = 2; packages <= 4; packages += 2) {
        struct prony_tasks *pool = build(packages, 1, 4);
        pool->on_steal = watch_steal;
        assert_ok(pool_start(pool));
        for (steals = 0; steals < 200;) {
            atomic_size_t count = 0;
            prony_tasks_run(pool, nap_often, &count);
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
        cmocka_unit_test(a_group_is_served_newest_first_and_robbed_oldest_first),
        cmocka_unit_test(nobody_steals_while_a_neighbour_holds_work),
        cmocka_unit_test(a_worker_that_does_not_answer_is_shared_for),
        cmocka_unit_test(the_nearest_group_is_robbed_first),
        cmocka_unit_test(a_group_has_one_thief),
        cmocka_unit_test(real_threads_keep_to_those_rules),
        cmocka_unit_test(workers_spread_over_allowed_cores_first),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
