/* How the probes judge their timings. The benchmarks check the timings themselves. */
#include "support/check.h"

#include "machine/clock_chains.h"
#include "machine/memory_timing.h"
#include "source/common/probe_budget.h"
#include "source/memory/idle_latency.h"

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
        cmocka_unit_test(contention_comes_from_spread_or_level),
        cmocka_unit_test(a_costly_probe_skips_samples),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
