/* The attribution of energy and contention to a profile's samples. */
#include "base/clock.h"
#include "profile/attribution.h"
#include "support/check.h"

#include <math.h>
#include <stdlib.h>

#define START SECOND

struct fixture {
    struct call_tree calls;
    struct attribution attribution;
    uint32_t first, second;
};

static uint32_t stack(struct call_tree *calls, const char *name, uint32_t line)
{
    uint32_t function = call_tree_function(calls, name, "program", "program.c");
    return call_tree_enter(calls, NONE, call_tree_location(calls, function, line, NONE));
}

static int set_up(void **state)
{
    struct fixture *fixture = *state = calloc(1, sizeof *fixture);
    fixture->attribution =
        (struct attribution){.calls = &fixture->calls, .period_s = 0.001, .cpu_count = 4};
    fixture->first = stack(&fixture->calls, "first", 1);
    fixture->second = stack(&fixture->calls, "second", 1);
    return 0;
}

static int tear_down(void **state)
{
    struct fixture *fixture = *state;
    attribution_free(&fixture->attribution);
    call_tree_free(&fixture->calls);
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
    assert_near(fixture->calls.nodes[fixture->first].joules, 100, 1e-6);
    assert_near(fixture->calls.nodes[fixture->second].joules, 200, 1e-6);
    assert_near(fixture->attribution.min_j, 300.0 / 4, 1e-6);
}

static void other_work_takes_its_share(void **state)
{
    struct fixture *fixture = *state;
    run(fixture, fixture->first, 0, 2000);
    meter(fixture, 3);
    assert_near(fixture->calls.nodes[fixture->first].joules, 100, 0.5);
    assert_near(fixture->attribution.metered_j, 300, 1e-6);
}

static void a_sleep_is_charged_to_no_function(void **state)
{
    struct fixture *fixture = *state;
    run(fixture, fixture->first, 0, 100);
    run(fixture, fixture->second, 1900, 2000);
    meter(fixture, 0);
    assert_near(fixture->calls.nodes[fixture->first].joules, 10, 1e-6);
    assert_near(fixture->calls.nodes[fixture->second].joules, 20, 1e-6);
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
    assert_near(fixture->calls.nodes[fixture->first].joules, 100 * 0.75 / 2.5, 1e-6);
    assert_near(fixture->calls.nodes[fixture->second].joules, 100 * 0.25 / 2.5, 1e-6);
}

static void a_sleep_within_a_slow_sensors_step_is_not_charged(void **state)
{
    struct fixture *fixture = *state;
    run(fixture, fixture->first, 200, 300);
    for (int ms = 0; ms <= 1000; ms += 10)
        attribution_add_energy(&fixture->attribution, START + ms * MILLISECOND,
                               ms < 1000 ? 0 : 100);
    assert_near(fixture->calls.nodes[fixture->first].joules, 10, 1e-6);
}

/* `first` runs for 3 s at one latency, a new line at each probe, and `second` for 1 s at another.
 * Gives their weights. */
static void probe(struct fixture *fixture, const double latency_ns[2], double noise_ns,
                  double weights[2])
{
    unsigned seed = 1;
    for (int ms = 0; ms < 4000; ms += 40) {
        run(fixture, ms < 3000 ? stack(&fixture->calls, "first", (uint32_t)ms) : fixture->second,
            ms, ms + 40);
        double noise = noise_ns * (2.0 * rand_r(&seed) / RAND_MAX - 1);
        attribution_add_latency(&fixture->attribution, START + (ms + 40) * MILLISECOND,
                                latency_ns[ms >= 3000] + noise, 140);
    }
    weights[0] = weights[1] = 0;
    for (uint32_t node = 0; node < fixture->calls.node_count; node++)
        weights[node == fixture->second] +=
            (double)fixture->calls.nodes[node].samples / 1000 *
            contended_fraction(&fixture->calls, node,
                               attribution_threshold_ns(&fixture->attribution));
}

static void slight_contention_is_found_on_a_noisy_host(void **state)
{
    double weights[2];
    probe(*state, (double[]){170, 177}, 15, weights);
    assert_near(weights[0], 0, 0);
    assert_near(weights[1], 1 - 171.75 / 177, 0.015);
}

static void constant_contention_is_still_reported(void **state)
{
    double weights[2];
    probe(*state, (double[]){400, 400}, 0, weights);
    assert_near(weights[0], 1.5, 1e-6);
    assert_near(weights[1], 0.5, 1e-6);
}

static void samples_expire_when_a_meter_stops(void **state)
{
    struct fixture *fixture = *state;
    run(fixture, fixture->first, 0, 1000);
    attribution_expire(&fixture->attribution, START + 900 * MILLISECOND);
    assert_int_equal(fixture->attribution.for_energy.count, 100);
    assert_int_equal(fixture->calls.nodes[fixture->first].samples, 1000);
    assert_true(isnan(attribution_threshold_ns(&fixture->attribution)));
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
        TEST(samples_expire_when_a_meter_stops),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
