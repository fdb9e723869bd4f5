/* The adjusted comparison, on a simulated machine whose probes explain most of its noise. */
#include "support/check.h"

#include "base/text.h"
#include "compare/regression.h"
#include "compare/significance.h"
#include "support/distributions.h"

enum { BASELINE_RUNS = 40 };

/* The slopes differ from the prior's, so they must be learnt. */
static const double slopes[COVARIATES] = {[COVARIATE_SHARING] = 0.8,
                                          [CAUSE_CORE] = 0.3,
                                          [CAUSE_CACHE] = 0.2,
                                          [CAUSE_MEMORY] = 0.3,
                                          [CAUSE_CLOCK] = 1};
static const double scatter[COVARIATES] = {[COVARIATE_SHARING] = 0.15,
                                           [CAUSE_CORE] = 0.05,
                                           [CAUSE_CACHE] = 0.05,
                                           [CAUSE_MEMORY] = 0.04,
                                           [CAUSE_CLOCK] = 0.02};

struct simulated_command {
    double work, threads;
    double own[COVARIATES]; /* what it adds to each log reading, and so to its own time */
};

static const struct simulated_command plain = {1, 1};

static void add_run(struct candidate *candidate, const struct simulated_command *command,
                    double core_level)
{
    size_t run = candidate->runs++;
    double log_time = 0.02 * normal() + (uniform() < 0.03 ? uniform() : 0);
    for (size_t cause = 0; cause < COVARIATES; cause++) {
        double level = (cause == COVARIATE_SHARING ? core_level : 0) + command->own[cause] +
                       scatter[cause] * normal();
        log_time += slopes[cause] * level;
        candidate->readings[cause][run] = uniform() < 0.01 ? NAN : exp(level + 0.005 * normal());
    }
    double cpu_s = command->work * exp(log_time);
    candidate->series[METRIC_CPU].values[run] = cpu_s;
    candidate->series[METRIC_WALL].values[run] = cpu_s / command->threads;
}

static struct comparison comparison_of(size_t commands, enum compare_metric by)
{
    struct comparison comparison = {.by = by, .tolerance_pct = 5};
    while (comparison.count < commands) {
        struct candidate *candidate = comparison_add(&comparison, "work", DEFAULT_ROUNDS);
        text_copy(candidate->series[METRIC_CPU].record.name, METER_NAME_SIZE, "cmd.cpu_s");
    }
    return comparison;
}

static double true_ratio(const struct simulated_command *command)
{
    double log_ratio = 0;
    for (size_t cause = 0; cause < COVARIATES; cause++)
        log_ratio += slopes[cause] * command->own[cause];
    return command->work * exp(log_ratio);
}

struct tally {
    int slower, missed_truth, rounds;
};

static void count_result(struct tally *tally, struct interval ratio, double truth, double limit)
{
    tally->slower += ratio.low > limit;
    tally->missed_truth += !(ratio.low <= truth && truth <= ratio.high);
}

/* Whole comparisons with the plain command, interim looks included. */
static struct tally interleave(int trials, size_t most, struct simulated_command other,
                               enum compare_metric by)
{
    struct tally tally = {0};
    for (int trial = 0; trial < trials; trial++) {
        struct comparison comparison = comparison_of(2, by);
        struct candidate *all = comparison.candidates;
        struct alpha_budget budget = {0};
        double drift = 0;
        do {
            drift = 0.9 * drift + 0.03 * normal();
            add_run(&all[0], &plain, drift);
            add_run(&all[1], &other, drift);
        } while (all->runs < most && !comparison_can_stop_early(&comparison, &budget));
        comparison.against_first = true;
        comparison_conclude(&comparison, &budget);
        count_result(&tally, all[1].to_first.ratios[by], true_ratio(&other), 1);
        tally.rounds += (int)all->runs;
        comparison_free(&comparison);
    }
    return tally;
}

/* Against a baseline of the plain command that was saved when the core was quieter. */
static struct tally against_baseline(int trials, double core_level, struct simulated_command other,
                                     enum compare_metric by)
{
    struct tally tally = {0};
    for (int trial = 0; trial < trials; trial++) {
        struct comparison then = comparison_of(1, by), now = comparison_of(1, by);
        for (int run = 0; run < BASELINE_RUNS; run++) {
            add_run(then.candidates, &plain, 0);
            add_run(now.candidates, &other, core_level);
        }
        now.baseline = &then;
        comparison_test_baseline(&now);
        count_result(&tally, now.candidates->to_baseline.ratios[by], true_ratio(&other), 1.05);
        comparison_free(&then);
        comparison_free(&now);
    }
    return tally;
}

static void slopes_are_learnt_despite_outliers_and_offsets(void **state)
{
    enum { COUNT = 400 };
    struct observation points[COUNT];
    for (size_t i = 0; i < COUNT; i++) {
        double x = normal() + 3 * (double)(i % 2), z = normal();
        double y = 2 * x - z + 10 * (double)(i % 2) + 0.05 * normal() + (i % 37 ? 0 : 5);
        points[i] = (struct observation){y, {x, z, 1, normal()}, i % 2};
    }
    const struct slope_prior priors[MAX_COVARIATES] = {{0, 5}, {0, 5}, {0.7, 0.1}};
    struct linear_fit fit = regression_fit(points, COUNT, priors);
    assert_near(fit.slopes[0], 2, 0.02);
    assert_near(fit.slopes[1], -1, 0.02);
    assert_near(fit.slopes[2], 0.7, 1e-9); /* a constant tells nothing */
    assert_near(fit.covariance[2][2], 0.01, 1e-9);
    assert_near(fit.slopes[3], 0, 0);
}

static void equal_commands_seldom_differ_at_any_look(void **state)
{
    assert_in_range(
        interleave(under_sanitizer() ? 20 : 300, 65, plain, METRIC_ADJUSTED).missed_truth, 0, 5);
}

static void few_runs_are_not_overfitted(void **state)
{
    int trials = under_sanitizer() ? 20 : 300;
    assert_in_range(interleave(trials, 4, plain, METRIC_ADJUSTED).missed_truth, 0, 6);
    assert_in_range(interleave(trials, 10, plain, METRIC_ADJUSTED).missed_truth, 0, 6);
}

static void it_needs_fewer_runs(void **state)
{
    struct simulated_command slower = {1.08, 1};
    struct tally adjusted = interleave(30, DEFAULT_ROUNDS, slower, METRIC_ADJUSTED);
    struct tally raw = interleave(30, DEFAULT_ROUNDS, slower, METRIC_CPU);
    assert_int_equal(adjusted.slower, 30);
    assert_in_range(adjusted.missed_truth, 0, 2);
    assert_true(2 * adjusted.rounds < raw.rounds);
}

static void a_busier_machine_is_no_regression_and_hides_none(void **state)
{
    struct simulated_command slower = {1.15, 1};
    assert_in_range(against_baseline(50, 0.25, plain, METRIC_CPU).slower, 40, 50);
    struct tally equal = against_baseline(100, 0.25, plain, METRIC_ADJUSTED);
    assert_int_equal(equal.slower, 0);
    assert_in_range(equal.missed_truth, 0, 3);
    assert_in_range(against_baseline(50, -0.15, slower, METRIC_ADJUSTED).slower, 40, 50);
}

/* All of each one's slowdown shows in a reading, so adjusting for that would excuse it entirely. */
static void contention_of_its_own_making_is_not_excused(void **state)
{
    struct simulated_command more_cache = {1, 1, {[CAUSE_CACHE] = 1}};
    struct simulated_command more_threads = {
        1, 2, {[COVARIATE_SHARING] = 0.3, [CAUSE_MEMORY] = 0.1}};
    struct simulated_command wider_vectors = {1, 1, {[CAUSE_CLOCK] = 0.2}};
    assert_int_equal(interleave(20, 40, more_cache, METRIC_ADJUSTED).slower, 20);
    assert_int_equal(interleave(20, 40, more_threads, METRIC_ADJUSTED).slower, 20);
    assert_int_equal(interleave(20, 60, wider_vectors, METRIC_ADJUSTED).slower, 20);
    assert_int_equal(against_baseline(20, 0, more_cache, METRIC_ADJUSTED).slower, 20);
    assert_in_range(against_baseline(20, 0, more_threads, METRIC_ADJUSTED).slower, 18, 20);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(slopes_are_learnt_despite_outliers_and_offsets, reseed),
        cmocka_unit_test_setup(equal_commands_seldom_differ_at_any_look, reseed),
        cmocka_unit_test_setup(few_runs_are_not_overfitted, reseed),
        cmocka_unit_test_setup(it_needs_fewer_runs, reseed),
        cmocka_unit_test_setup(a_busier_machine_is_no_regression_and_hides_none, reseed),
        cmocka_unit_test_setup(contention_of_its_own_making_is_not_excused, reseed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
