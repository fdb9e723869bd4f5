#include "base/clock.h"
#include "support/check.h"
#include "throttle/team_results.h"

#include <stdlib.h>

/* Ten seconds with 6 threads of 8, which added 0.25 s; and how many CPUs were seen to be busy. */
static struct team_result throttled_with(double busy_whole, double busy_cut, int64_t sampled_ns)
{
    static struct shared_table table = {0};
    struct shared_row *row = table.rows;
    table.claimed = 1;
    *row = (struct shared_row){
        .decision = DECISION_THROTTLED, .method = METHOD_TEAM_SIZE, .max_limit = 8, .limit = 6};
    row->counters[COUNTER_CALLS] = 1000;
    row->counters[COUNTER_NS] = 11 * SECOND;
    row->counters[COUNTER_CUT_NS] = 10 * SECOND;
    row->counters[COUNTER_PARKED_NS] = 20 * SECOND;
    row->counters[COUNTER_ADDED_NS] = SECOND / 4;
    row->counters[COUNTER_SAMPLED_FULL_NS] = row->counters[COUNTER_SAMPLED_CUT_NS] = sampled_ns;
    row->counters[COUNTER_SAMPLED_FULL_CPU_NS] = (int64_t)(busy_whole * (double)sampled_ns);
    row->counters[COUNTER_SAMPLED_CUT_CPU_NS] = (int64_t)(busy_cut * (double)sampled_ns);

    struct team_results regions = team_results_read(&table);
    assert_int_equal(regions.count, 1);
    struct team_result region = regions.items[0];
    team_results_free(&regions);
    return region;
}

static void threads_that_sleep_save_their_cpus(void **state)
{
    struct team_result region = throttled_with(8, 6, SECOND);
    assert_float_equal(region.saved_cpu_s, (8 * 9.75 - 6 * 10), 1e-4);
    assert_false(region.idle_threads_spun);
}

static void threads_that_spin_save_nothing(void **state)
{
    struct team_result region = throttled_with(8, 8, SECOND);
    assert_float_equal(region.saved_cpu_s, (8 * 9.75 - 8 * 10), 1e-4);
    assert_true(region.idle_threads_spun);
}

static void threads_that_slept_anyway_save_nothing(void **state)
{
    struct team_result region = throttled_with(1, 1, SECOND);
    assert_float_equal(region.saved_cpu_s, (9.75 - 10), 1e-4);
    assert_false(region.idle_threads_spun);
}

static void what_was_not_seen_is_not_claimed(void **state)
{
    assert_true(throttled_with(8, 6, MILLISECOND).saved_cpu_s < 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_that_sleep_save_their_cpus),
        cmocka_unit_test(threads_that_spin_save_nothing),
        cmocka_unit_test(threads_that_slept_anyway_save_nothing),
        cmocka_unit_test(what_was_not_seen_is_not_claimed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
