/* The attribution of energy and contention to a profile's samples. */
#include "base/clock.h"
#include "profile/attribution.h"
#include "support/check.h"

#include <math.h>
#include <stdlib.h>

#define START SECOND

struct fixture {
    struct attribution attribution;
    uint32_t first, second; /* nodes */
};

static int set_up(void **state)
{
    struct fixture *fixture = *state = malloc(sizeof *fixture);
    *fixture = (struct fixture){{.period_s = 0.001, .cpu_count = 4}, .first = 0, .second = 1};
    return 0;
}

static int tear_down(void **state)
{
    struct fixture *fixture = *state;
    attribution_free(&fixture->attribution);
    free(fixture);
    return 0;
}

/* A sample in the middle of each millisecond. */
static void run(struct fixture *fixture, uint32_t node, int from_ms, int to_ms)
{
    for (int ms = from_ms; ms < to_ms; ms++)
        attribution_add_sample(&fixture->attribution, START + ms * MILLISECOND + MILLISECOND / 2,
                               node);
}

/* 100 W for a second and 200 W for another, with busy time in whole ticks that come unevenly. */
static void meter(struct fixture *fixture, double busy_cpus)
{
    for (int ms = 0; ms <= 2000; ms += 100) {
        double jitter_s = ms % 200 ? 0.01 : 0;
        attribution_add_busy(&fixture->attribution, START + ms * MILLISECOND,
                             busy_cpus * ms / 1000 - jitter_s);
        for (int at = ms ? ms - 90 : 0; at <= ms; at += 10)
            attribution_add_energy(&fixture->attribution, START + at * MILLISECOND,
                                   0.1 * at + 0.1 * fmax(at - 1000, 0));
    }
}

static void a_program_alone_gets_all_the_energy(void **state)
{
    struct fixture *fixture = *state;
    run(fixture, fixture->first, 0, 1000);
    run(fixture, fixture->second, 1000, 2000);
    meter(fixture, 1);
    assert_near(fixture->attribution.tallies[fixture->first].joules, 100, 1e-6);
    assert_near(fixture->attribution.tallies[fixture->second].joules, 200, 1e-6);
    assert_near(fixture->attribution.min_j, 300.0 / 4, 1e-6);
}

static void other_work_takes_its_share(void **state)
{
    struct fixture *fixture = *state;
    run(fixture, fixture->first, 0, 2000);
    meter(fixture, 3);
    assert_near(fixture->attribution.tallies[fixture->first].joules, 100, 0.5);
    assert_near(fixture->attribution.metered_j, 300, 1e-6);
}

static void a_sleep_is_charged_to_no_function(void **state)
{
    struct fixture *fixture = *state;
    run(fixture, fixture->first, 0, 100);
    run(fixture, fixture->second, 1900, 2000);
    meter(fixture, 0);
    assert_near(fixture->attribution.tallies[fixture->first].joules, 10, 1e-6);
    assert_near(fixture->attribution.tallies[fixture->second].joules, 20, 1e-6);
}

/* 100 W, from a sensor that moves once a second. Three other CPUs work for half of that. */
static void a_slow_sensors_step_is_shared_over_all_its_time(void **state)
{
    struct fixture *fixture = *state;
    run(fixture, fixture->first, 0, 750);
    run(fixture, fixture->second, 750, 1000);
    for (int ms = 0; ms <= 1000; ms += 10) {
        int64_t time_ns = START + ms * MILLISECOND;
        attribution_add_busy(&fixture->attribution, time_ns, (ms + 3 * fmin(ms, 500)) / 1000);
        attribution_add_energy(&fixture->attribution, time_ns, ms < 1000 ? 0 : 100);
    }
    assert_near(fixture->attribution.tallies[fixture->first].joules, 100 * 0.75 / 2.5, 1e-6);
    assert_near(fixture->attribution.tallies[fixture->second].joules, 100 * 0.25 / 2.5, 1e-6);
}

static void a_sleep_within_a_slow_sensors_step_is_not_charged(void **state)
{
    struct fixture *fixture = *state;
    run(fixture, fixture->first, 200, 300);
    for (int ms = 0; ms <= 1000; ms += 10)
        attribution_add_energy(&fixture->attribution, START + ms * MILLISECOND,
                               ms < 1000 ? 0 : 100);
    assert_near(fixture->attribution.tallies[fixture->first].joules, 10, 1e-6);
}

/* `first` runs for 3 s at one reading, and `second` for 1 s at another. */
static void probe(struct fixture *fixture, enum slowdown_cause cause, const double readings[2],
                  double noise, double contended)
{
    unsigned seed = 1;
    for (int ms = 0; ms < 4000; ms += 40)
        attribution_add_reading(&fixture->attribution, cause, START + (ms + 40) * MILLISECOND,
                                readings[ms >= 3000] + noise * (2.0 * rand_r(&seed) / RAND_MAX - 1),
                                contended);
}

static const double *fractions_of(struct fixture *fixture, uint32_t node)
{
    static double fractions[CONTENTION_CAUSES];
    contended_fractions(fixture->attribution.readings, fixture->attribution.tallies[node].readings,
                        fractions);
    return fractions;
}

static struct fixture *run_both(void **state)
{
    struct fixture *fixture = *state;
    run(fixture, fixture->first, 0, 3000);
    run(fixture, fixture->second, 3000, 4000);
    return fixture;
}

static void slight_contention_is_found_on_a_noisy_host(void **state)
{
    struct fixture *fixture = run_both(state);
    probe(fixture, CAUSE_MEMORY, (double[]){170, 177}, 15, 200);
    assert_null(main_cause(fractions_of(fixture, fixture->first)));
    assert_near(fractions_of(fixture, fixture->second)[CAUSE_MEMORY],
                1 - pow(171.75 / 177, slowdown_exponent(CAUSE_MEMORY)), 0.005);
}

static void constant_contention_is_still_reported(void **state)
{
    struct fixture *fixture = run_both(state);
    probe(fixture, CAUSE_MEMORY, (double[]){400, 400}, 0, 200);
    double lost = 1 - pow(0.5, slowdown_exponent(CAUSE_MEMORY));
    assert_near(fractions_of(fixture, fixture->first)[CAUSE_MEMORY], lost, 1e-6);
    assert_near(fractions_of(fixture, fixture->second)[CAUSE_MEMORY], lost, 1e-6);
}

static void each_function_gets_its_own_cause(void **state)
{
    struct fixture *fixture = run_both(state);
    probe(fixture, CAUSE_MEMORY, (double[]){200, 100}, 0, 300);
    probe(fixture, CAUSE_CORE, (double[]){1, M_E}, 0, 2);
    probe(fixture, CAUSE_CACHE, (double[]){1, 1.1}, 0, 2);
    assert_string_equal(main_cause(fractions_of(fixture, fixture->first)), "memory");

    const double *fractions = fractions_of(fixture, fixture->second);
    assert_string_equal(main_cause(fractions), "core");
    double factor = pow(M_E / ((3 + M_E) / 4), slowdown_exponent(CAUSE_CORE)) *
                    pow(1.1 / 1.025, slowdown_exponent(CAUSE_CACHE));
    assert_near(fractions[CAUSE_CORE] + fractions[CAUSE_CACHE], 1 - 1 / factor, 1e-6);
    assert_near(fractions[CAUSE_MEMORY], 0, 0);
}

static void samples_expire_when_a_meter_stops(void **state)
{
    struct fixture *fixture = *state;
    run(fixture, fixture->first, 0, 1000);
    attribution_expire(&fixture->attribution, START + 900 * MILLISECOND);
    assert_int_equal(fixture->attribution.for_energy.count, 100);
    assert_int_equal(fixture->attribution.tallies[fixture->first].samples, 1000);
    assert_true(isnan(usual_reading(&fixture->attribution.readings[CAUSE_MEMORY])));
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_program_alone_gets_all_the_energy),
        TEST(other_work_takes_its_share),
        TEST(a_sleep_is_charged_to_no_function),
        TEST(a_slow_sensors_step_is_shared_over_all_its_time),
        TEST(a_sleep_within_a_slow_sensors_step_is_not_charged),
        TEST(slight_contention_is_found_on_a_noisy_host),
        TEST(constant_contention_is_still_reported),
        TEST(each_function_gets_its_own_cause),
        TEST(samples_expire_when_a_meter_stops),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
