/* How the probes judge their timings. The benchmarks check the timings themselves. */
#include "support/check.h"

#include "machine/clock_chains.h"
#include "machine/memory_timing.h"
#include "source/common/probe_budget.h"
#include "source/contention/quiet_core.h"
#include "source/memory/idle_latency.h"
#include "source/memory/memory_pairs.h"

static void the_chains_check_each_other(void **state)
{
    assert_near(clock_from_steps(0.4, 1.2), 2500, 1e-6);
    assert_near(clock_from_steps(0.4, 2.0), 2500, 1e-6);  /* a small core's slower multiply */
    assert_near(clock_from_steps(0.41, 1.2), 2500, 1e-6); /* the less disturbed one wins */
    assert_true(isnan(clock_from_steps(0.4, 1.4)));       /* preempted */
    assert_true(isnan(clock_from_steps(0.48, 1.2)));
    assert_true(isnan(clock_from_steps(0.08, 1.2))); /* a core that folds the additions */
    assert_true(isnan(clock_from_steps(0, 0)));
}

static void a_known_multiply_needs_no_additions(void **state)
{
    struct clock_timer timer = {0};
    assert_true(isnan(clock_timer_add(&timer, 0.48, 1.2))); /* a sibling slowed the additions */
    clock_timer_add(&timer, 0.6, 1.2);                      /* so much that they seem to agree */
    clock_timer_add(&timer, 0.4, 1.2);
    assert_near(clock_timer_add(&timer, 0.4, 1.2), 2500, 1e-6);
    assert_near(clock_timer_add(&timer, 0.48, 1.2), 2500, 1e-6);
    assert_near(clock_timer_add(&timer, NAN, 1.0), 3000, 1e-6);
}

static void a_quiet_core_is_learned_from_a_streak(void **state)
{
    struct quiet_core quiet = quiet_core_start(0, 0);
    const double readings[] = {2.5, 9.0, 3.1, 3.95, 3.96, 3.94, 3.95};
    for (size_t i = 0; i < sizeof readings / sizeof *readings; i++)
        quiet_core_add(&quiet, readings[i]);
    assert_near(quiet_core_sharing(&quiet, 2.5), 0, 0);
    quiet_core_add(&quiet, 3.97);
    assert_near(quiet.level, 3.94, 0);
    assert_near(quiet_core_sharing(&quiet, 3.9), 0, 0);
    assert_near(quiet_core_sharing(&quiet, 3.5), 1, 0);
}

static void a_known_core_that_is_never_quiet_counts_as_shared(void **state)
{
    struct quiet_core quiet = quiet_core_start(0, 6);
    for (int i = 0; i < 100; i++)
        quiet_core_add(&quiet, 4.2);
    assert_near(quiet_core_sharing(&quiet, 4.2), 1, 0);
}

/* CPU 2's process slows loads by the given share, on a host whose own traffic varies far more. */
static double slowdown_found(double share, bool ends_idle)
{
    struct cpu cpus[] = {{.allowed = true}, {.allowed = true}, {.allowed = true}};
    struct cpu_time times[] = {{true, 0, 0, 10}, {true, 10, 0, 10}, {true, 10, 0, 10}};
    struct machine machine = {.cpus = cpus, .cpu_count = 3};
    struct memory_pairs pairs;
    assert_int_equal(memory_pairs_open(&pairs, &machine), 0);
    for (int i = 0; i < 60; i++) {
        int cpu = memory_pairs_choose(&pairs, times, 0);
        double paused_ns = 100 + 30 * (i % 5), noise = 0.03 * (i % 7 - 3) / 3;
        assert_in_range(cpu, 1, 2);
        memory_pairs_add(&pairs, (size_t)cpu, paused_ns * (1 + noise + (cpu == 2) * share),
                         paused_ns);
    }
    times[2].busy_us = ends_idle ? 0 : 10;
    memory_pairs_choose(&pairs, times, 0);
    double found = memory_pairs_slowdown(&pairs);
    memory_pairs_close(&pairs);
    return found;
}

static void pairs_find_a_mild_hog_and_forget_it(void **state)
{
    assert_near(slowdown_found(0.06, false), 0.06, 0.01);
    assert_near(slowdown_found(0, false), 0, 0);
    assert_near(slowdown_found(0.06, true), 0, 0);
}

static void contention_comes_from_spread_or_level(void **state)
{
    struct load_times quiet = {120, 100}, spread = {200, 100}, slow = {240, 200};
    assert_near(uncontended_ns(quiet, 120), 120, 0);
    assert_near(uncontended_ns(spread, 0), 130, 1e-9);
    assert_near(uncontended_ns(slow, 0), 240, 0);
    assert_near(uncontended_ns(slow, 120), 132, 1e-9);
    assert_near(idle_latency_aged(100, 3600 * SECOND), 120, 1e-9);
}

static void a_costly_probe_skips_samples(void **state)
{
    struct probe_budget budget = {0};
    int samples = 0;
    for (int64_t now_ns = 1000 * SECOND; now_ns < 1010 * SECOND; now_ns += 100 * MILLISECOND) {
        if (!probe_budget_allows(&budget, now_ns, 0.001))
            continue;
        samples++;
        for (int64_t end_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) + MILLISECOND;
             clock_ns(CLOCK_THREAD_CPUTIME_ID) < end_ns;)
            continue;
    }
    assert_in_range(samples, 1, 12); /* 10 ms of 10 s, and what it starts with */
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_chains_check_each_other),
        cmocka_unit_test(a_known_multiply_needs_no_additions),
        cmocka_unit_test(a_quiet_core_is_learned_from_a_streak),
        cmocka_unit_test(a_known_core_that_is_never_quiet_counts_as_shared),
        cmocka_unit_test(pairs_find_a_mild_hog_and_forget_it),
        cmocka_unit_test(contention_comes_from_spread_or_level),
        cmocka_unit_test(a_costly_probe_skips_samples),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
