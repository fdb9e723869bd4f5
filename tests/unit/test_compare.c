#include "support/check.h"

#include "base/array.h"
#include "base/statistics.h"
#include "base/text.h"
#include "compare/significance.h"
#include "support/distributions.h"

static void bounds_match_the_published_tables(void **state)
{
    assert_near(t_critical_value(1, 0.05), 12.706, 0.001);
    assert_near(t_critical_value(4, 0.05), 2.776, 0.001);
    assert_near(t_critical_value(9, 0.01), 3.250, 0.001);

    /* The tables give the largest sum of ranks that is significant, which is one less. */
    assert_int_equal(signed_rank_bound(7, 0.01), 0);
    assert_int_equal(signed_rank_bound(10, 0.01), 3 + 1);
    assert_int_equal(signed_rank_bound(20, 0.05), 52 + 1);
    assert_int_equal(signed_rank_bound(30, 0.01), 109 + 1);

    double exact = (double)signed_rank_bound(200, 0.01),
           step = exact - signed_rank_bound(199, 0.01);
    assert_near((double)signed_rank_bound(201, 0.01), exact + step - 5,
                5); /* errs on the safe side */
}

static void a_shift_is_found_among_all_pairwise_means(void **state)
{
    enum { COUNT = 30, PAIRS = COUNT * (COUNT + 1) / 2 };
    double values[COUNT], means[PAIRS];
    size_t pairs = 0;
    for (size_t i = 0; i < COUNT; i++) {
        values[i] = round(10 * normal()) / 7; /* with ties */
        for (size_t k = 0; k <= i; k++)
            means[pairs++] = (values[i] + values[k]) / 2;
    }
    sort_doubles(means, PAIRS);

    struct interval shift = paired_shift(values, COUNT, 0.01);
    assert_near(shift.value, means[PAIRS / 2], 1e-12);
    assert_near(shift.low, means[109], 1e-12);
    assert_near(shift.high, means[PAIRS - 110], 1e-12);
}

/* A machine whose speed wanders, with 15% noise and a stall in one run of twenty. */
static double noisy_time(double *drift)
{
    *drift = 0.98 * *drift + 0.04 * normal();
    return exp(*drift + 0.15 * normal()) * (uniform() < 0.05 ? 1 + 9 * uniform() : 1);
}

static struct candidate *add_timed(struct comparison *comparison)
{
    struct candidate *candidate = comparison_add(comparison, "work", DEFAULT_ROUNDS);
    text_copy(candidate->series[METRIC_WALL].record.name, METER_NAME_SIZE, "cmd.wall_s");
    return candidate;
}

struct outcomes {
    int has_winner, first_won, missed_truth, early;
};

/* Whole comparisons, early looks included. All commands but the first have `work` times its work.
 */
static struct outcomes simulate_benchmarks(int trials, size_t commands, double work)
{
    struct outcomes outcomes = {0};
    for (int trial = 0; trial < trials; trial++) {
        struct comparison comparison = {0};
        struct alpha_budget budget = {0};
        for (size_t i = 0; i < commands; i++)
            add_timed(&comparison);
        struct candidate *all = comparison.candidates;
        double drift = 0;
        do {
            for (size_t turn = 0, first = next_random() % commands; turn < commands; turn++) {
                struct candidate *one = &all[(first + turn) % commands];
                one->series[METRIC_WALL].values[one->runs++] =
                    noisy_time(&drift) * (one == all ? 1 : work);
            }
        } while (all->runs < DEFAULT_ROUNDS && !comparison_can_stop_early(&comparison, &budget));
        comparison_conclude(&comparison, &budget);

        bool missed = false;
        for (size_t i = 0; i < commands; i++) {
            struct interval ratio = all[i].to_reference.ratios[METRIC_WALL];
            double truth = (i ? work : 1) / (comparison.reference ? work : 1);
            missed |= i != comparison.reference && (ratio.low > truth || ratio.high < truth);
        }
        outcomes.missed_truth += missed;
        outcomes.has_winner += comparison.has_winner;
        outcomes.first_won += comparison.has_winner && comparison.reference == 0;
        outcomes.early += all->runs < DEFAULT_ROUNDS;
        comparison_free(&comparison);
    }
    return outcomes;
}

static void interim_looks_add_no_false_positives(void **state)
{
    assert_in_range(simulate_benchmarks(under_sanitizer() ? 50 : 600, 2, 1).has_winner, 0, 6);
}

static void more_commands_add_no_false_gaps(void **state)
{
    assert_in_range(simulate_benchmarks(under_sanitizer() ? 10 : 100, 5, 1).missed_truth, 0, 2);
}

static void a_tenth_more_work_is_found_and_bounded(void **state)
{
    struct outcomes outcomes = simulate_benchmarks(100, 2, 1.1);
    assert_in_range(outcomes.first_won, 90, 100);
    assert_in_range(outcomes.missed_truth, 0, 3);
}

static void a_wide_gap_ends_it_early(void **state)
{
    struct outcomes outcomes = simulate_benchmarks(20, 3, 2);
    assert_int_equal(outcomes.first_won, 20);
    assert_int_equal(outcomes.early, 20);
}

/* Runs that drift together are worth far fewer independent ones. */
static void drift_widens_the_interval_to_a_baseline(void **state)
{
    int misses = 0;
    for (int trial = 0; trial < 200; trial++) {
        double series[2][DEFAULT_ROUNDS], drift = 0;
        for (size_t i = 0; i < LENGTH(series) * DEFAULT_ROUNDS; i++) {
            drift = 0.9 * drift + 0.1 * normal();
            series[i / DEFAULT_ROUNDS][i % DEFAULT_ROUNDS] = drift + 0.05 * normal();
        }
        struct interval shift =
            series_shift(series[0], DEFAULT_ROUNDS, series[1], DEFAULT_ROUNDS, 0, 0.01);
        misses += shift.low > 0 || shift.high < 0;
    }
    assert_in_range(misses, 0, 8);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bounds_match_the_published_tables),
        cmocka_unit_test(a_shift_is_found_among_all_pairwise_means),
        cmocka_unit_test(interim_looks_add_no_false_positives),
        cmocka_unit_test(more_commands_add_no_false_gaps),
        cmocka_unit_test(a_tenth_more_work_is_found_and_bounded),
        cmocka_unit_test(a_wide_gap_ends_it_early),
        cmocka_unit_test(drift_widens_the_interval_to_a_baseline),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
