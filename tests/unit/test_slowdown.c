/* What the estimate of a run's slowdown blames on the machine, and what it must not. */
#include "support/check.h"

#include "client/slowdown.h"

struct run {
    double cpus, core_pct, cache_pct, latency_ns, mhz, after_mhz;
};

static const struct run quiet_run = {1, 0, 0, 100, 3000, 3000};

static struct slowdown estimate(struct run run, struct quiet_readings *quiet)
{
    struct figures figures = {0};
    figures_add_own(&figures, SCOPE(CMD, 0), "wall_s", "test", 1);
    figures_add_own(&figures, SCOPE(CMD, 0), "cpu_s", "test", run.cpus);
    figures_add_own(&figures, SYSTEM_SCOPE, "core_contention_pct", "test", run.core_pct);
    figures_add_own(&figures, SYSTEM_SCOPE, "cache_contention_pct", "test", run.cache_pct);
    figures_add_own(&figures, SYSTEM_SCOPE, "mem_latency_ns", "test", run.latency_ns);
    figures_add_own(&figures, SYSTEM_SCOPE, "clock_mhz", "test", run.mhz);
    struct slowdown slowdown = slowdown_estimate(&figures, run.after_mhz, quiet);
    figures_free(&figures);
    return slowdown;
}

static struct slowdown after_a_quiet_run(struct run run)
{
    struct quiet_readings quiet = {0};
    assert_near(estimate(quiet_run, &quiet).factor, 1, 0);
    return estimate(run, &quiet);
}

static void each_cause_counts(void **state)
{
    struct slowdown slowdown = after_a_quiet_run((struct run){1, 80, 60, 120, 2500, 2500});
    double product = 1;
    for (enum slowdown_cause cause = 0; cause < SLOWDOWN_CAUSES; cause++) {
        assert_true(slowdown.factors[cause] > 1.01);
        product *= slowdown.factors[cause];
    }
    assert_near(slowdown.factors[CAUSE_CLOCK], 1.2, 1e-9);
    assert_near(slowdown.factor, product, 1e-9);
    assert_true(slowdown.low < slowdown.factor && slowdown.factor < slowdown.high);
}

static void more_cache_threads_or_vectors_are_no_excuse(void **state)
{
    const struct run own_doing[] = {
        {1, 0, 95, 100, 3000, 3000},
        {8, 0, 95, 180, 2400, 2400},
        {1, 0, 0, 100, 2500, 3000},
    };
    for (size_t i = 0; i < sizeof own_doing / sizeof *own_doing; i++) {
        struct slowdown slowdown = after_a_quiet_run(own_doing[i]);
        assert_near(slowdown.factor, 1, 0);
        assert_true(slowdown.high > after_a_quiet_run(quiet_run).high);
    }
}

static void a_first_run_blames_only_what_needs_no_history(void **state)
{
    struct slowdown slowdown =
        estimate((struct run){1, 100, 0, 200, 2000, 2000}, &(struct quiet_readings){0});
    assert_true(slowdown.factor > 1.2);
    assert_near(slowdown.factor, slowdown.factors[CAUSE_CORE], 0);
}

static void a_short_run_sets_no_record(void **state)
{
    struct quiet_readings quiet = {0};
    estimate((struct run){0.01, 0, 0, 50, 6000, 6000}, &quiet);
    assert_near(estimate(quiet_run, &quiet).factor, 1, 0);
}

static void a_faster_clock_is_believed_only_if_it_recurs(void **state)
{
    struct quiet_readings quiet = {0};
    struct run fast = {1, 0, 0, 100, 3600, 3600};
    estimate(quiet_run, &quiet);
    estimate(fast, &quiet);
    assert_near(estimate(quiet_run, &quiet).factor, 1.02, 0.001);
    for (int i = 0; i < 10; i++)
        estimate(fast, &quiet);
    assert_near(estimate(quiet_run, &quiet).factor, 1.2, 1e-9);
}

static void only_the_cores_reading_is_required(void **state)
{
    assert_true(after_a_quiet_run((struct run){1, 50, NAN, NAN, NAN, NAN}).factor > 1);
    assert_true(isnan(after_a_quiet_run((struct run){1, NAN, 0, 100, 3000, 3000}).factor));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_cause_counts),
        cmocka_unit_test(more_cache_threads_or_vectors_are_no_excuse),
        cmocka_unit_test(a_first_run_blames_only_what_needs_no_history),
        cmocka_unit_test(a_short_run_sets_no_record),
        cmocka_unit_test(a_faster_clock_is_believed_only_if_it_recurs),
        cmocka_unit_test(only_the_cores_reading_is_required),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
