#include "base/clock.h"
#include "support/check.h"
#include "throttle/choices.h"

#include <stdlib.h>

/* Ten seconds with 6 threads of 8, which added 0.25 s; and how many CPUs were seen to be busy. */
static struct choice throttled_with(double busy_whole, double busy_cut, int64_t watched_ns)
{
    static struct roster roster = {0};
    struct roster_row *row = roster.rows;
    roster.claimed = 1;
    *row = (struct roster_row){.decision = DECISION_THROTTLED, .most = 8, .team = 6};
    row->tallies[TALLY_CALLS] = 1000;
    row->tallies[TALLY_NS] = 11 * SECOND;
    row->tallies[TALLY_CUT_NS] = 10 * SECOND;
    row->tallies[TALLY_PARKED_NS] = 20 * SECOND;
    row->tallies[TALLY_ADDED_NS] = SECOND / 4;
    row->tallies[TALLY_WATCHED_FULL_NS] = row->tallies[TALLY_WATCHED_CUT_NS] = watched_ns;
    row->tallies[TALLY_WATCHED_FULL_CPU_NS] = (int64_t)(busy_whole * (double)watched_ns);
    row->tallies[TALLY_WATCHED_CUT_CPU_NS] = (int64_t)(busy_cut * (double)watched_ns);

    struct choices choices = choices_read(&roster);
    assert_int_equal(choices.count, 1);
    struct choice choice = choices.items[0];
    choices_free(&choices);
    return choice;
}

static void threads_that_sleep_save_their_cpus(void **state)
{
    struct choice choice = throttled_with(8, 6, SECOND);
    assert_float_equal(choice.saved_cpu_s, (8 * 9.75 - 6 * 10), 1e-4);
    assert_false(choice.spares_spun);
}

static void threads_that_spin_save_nothing(void **state)
{
    struct choice choice = throttled_with(8, 8, SECOND);
    assert_float_equal(choice.saved_cpu_s, (8 * 9.75 - 8 * 10), 1e-4);
    assert_true(choice.spares_spun);
}

static void threads_that_slept_anyway_save_nothing(void **state)
{
    struct choice choice = throttled_with(1, 1, SECOND);
    assert_float_equal(choice.saved_cpu_s, (9.75 - 10), 1e-4);
    assert_false(choice.spares_spun);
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
