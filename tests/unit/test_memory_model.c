/* From the eviction probe's curve to a profile's loads. The benchmarks check the timings. */
#include "support/check.h"

#include "load_capture/memory_model.h"

#include <errno.h>

#define CLOCK_HZ 3e9

static const struct probe_calibration calibration = {
    3,
    14,
    1 << 19,
    1 << 24,
    {{{200, 100}, 1}, {{24200, 100}, 6e7}, {{7200, 1300}, 8e6}, {{55200, 17100}, 4e8}}};

/* Lines are evicted at random, at these rates. */
static struct eviction_curve curve_for(struct eviction_rates rates)
{
    struct eviction_curve curve = {.attempts = 10 * DELAY_BINS};
    for (size_t i = 0; i < DELAY_BINS; i++) {
        double delay = 11e-6 * exp2((double)i), cached = exp(-rates.l3 * delay);
        double hit_ns = 14 - 11 * exp(-(rates.l2 - rates.l3) * delay);
        curve.bins[i] =
            (struct eviction_bin){10, 10 * log(delay), 10 * (1 - cached), 10 * cached * hit_ns};
    }
    return curve;
}

static struct eviction_rates read_back(double l2, double l3)
{
    struct eviction_curve curve = curve_for((struct eviction_rates){l2, l3});
    return eviction_curve_rates(&curve, 3, 14);
}

static void rates_are_proportional_to_the_evictions(void **state)
{
    struct eviction_rates unit = read_back(2000, 200);
    for (int power = -5; power <= 4; power++) {
        double factor = pow(1.7, power);
        struct eviction_rates rates = read_back(2000 * factor, 200 * factor);
        assert_near(rates.l2 / unit.l2 / factor, 1, 0.15);
        assert_near(rates.l3 / unit.l3 / factor, 1, 0.15);
    }
    require(read_back(2000, 0).l3 == 0 && read_back(0, 0).l2 == 0);
}

static void an_incomplete_curve_names_its_cause(void **state)
{
    struct eviction_curve curve = curve_for((struct eviction_rates){2000, 200});
    assert_ok(eviction_curve_check(&curve));
    curve.bins[DELAY_BINS - 1].trials = 1;
    assert_int_equal(eviction_curve_check(&curve), -EBUSY);
    assert_contains(prony_last_error(), "on time");
    curve.rejected = curve.attempts;
    assert_int_equal(eviction_curve_check(&curve), -EBUSY);
    assert_contains(prony_last_error(), "another guest");
    assert_int_equal(eviction_curve_check(&(struct eviction_curve){0}), -ENODATA);
}

static struct load_step step;

static struct load_level explain(struct memory_evidence evidence)
{
    step = (struct load_step){1, {[USER_CYCLES] = CLOCK_HZ * evidence.user_share}};
    struct load_level level = {100, 1, NAN, &step, 1};
    memory_model_apply(&calibration, &evidence, &level);
    return level;
}

static struct load_level explain_reference(enum reference_load load, double resident_bytes)
{
    return explain(
        (struct memory_evidence){calibration.loads[load].evictions, 1, 1, 1, resident_bytes});
}

static void each_reference_load_is_recognised(void **state)
{
    struct load_level level = explain_reference(REGISTERS_ONLY, 1e9);
    require(level.is_probed && level.estimates[CACHE_FOOTPRINT].high == calibration.l2_bytes);
    for (size_t i = 0; i < LOAD_QUANTITIES; i++)
        require(i == USER_CYCLES || step.rates[i] == 0);

    level = explain_reference(CHASE_IN_L3, 3e6);
    assert_near(step.rates[PRONY_L3_HITS], 6e7, 1e6);
    require(step.rates[PRONY_MEM_READ] == 0 && level.estimates[CACHE_FOOTPRINT].high == 3e6);

    level = explain_reference(CHASE_IN_MEMORY, 1e9);
    assert_near(step.rates[PRONY_L3_MISSES], 8e6, 2e5);
    assert_near(level.estimates[STALL_PCT].value, 99, 1);

    explain_reference(STREAM, NAN);
    assert_near(step.rates[PRONY_MEM_READ], 4e8 * 64, 4e8);
    assert_near(step.rates[PRONY_MEM_WRITE], 4e8 * 64 / 3, 4e8);
    require(step.rates[PRONY_L3_MISSES] < 1e4);
}

static void a_stream_is_recognised_while_l3_keeps_lines_longer(void **state)
{
    explain((struct memory_evidence){{55200, 4400}, 1, 1, 1, 1e9});
    assert_near(step.rates[PRONY_MEM_READ], 4e8 * 64, 1e9);
    explain((struct memory_evidence){{55200, 4400}, 0.7, 1, 1, 1e9});
    require(step.rates[PRONY_MEM_READ] < 1e8 * 64 * 1.1);
}

static void a_neighbours_traffic_is_not_the_workloads(void **state)
{
    struct eviction_rates beside_hog = {200, 5000};
    explain((struct memory_evidence){beside_hog, 1, 1, 1, 1e9});
    require(step.rates[PRONY_MEM_READ] == 0);
    beside_hog.l2 = 24200;
    explain((struct memory_evidence){beside_hog, 1, 1, 1, 3e6});
    require(step.rates[PRONY_MEM_READ] == 0 && step.rates[PRONY_L3_HITS] > 0);
}

static void a_pipes_copies_are_not_taken_for_stalls(void **state)
{
    struct eviction_rates from_l2 = {20000, 150};
    require(!explain((struct memory_evidence){from_l2, 0.7, 1, 1, 3e6}).is_probed);
    require(step.rates[STALL_CYCLES] == 0 && step.rates[PRONY_L3_HITS] == 0);
    require(explain((struct memory_evidence){from_l2, 1, 1, 1, 3e6}).is_probed);
    require(explain((struct memory_evidence){{55200, 17100}, 0.7, 1, 1, 1e9}).is_probed);
}

static void siblings_share_their_evictions(void **state)
{
    explain((struct memory_evidence){{200 + 2 * 7000, 100 + 2 * 1200}, 1, 2, 2, 1e9});
    assert_near(step.rates[PRONY_L3_MISSES], 2 * 8e6, 4e5);
}

static double random_between(double low, double high)
{
    return low * pow(high / low, (double)(next_random() % 1001) / 1000);
}

static void any_evidence_gives_a_valid_level(void **state)
{
    for (int trial = 0; trial < 2000; trial++) {
        struct load_level level = explain((struct memory_evidence){
            {random_between(10, 2e5), random_between(10, 2e5)},
            random_between(0.01, 1),
            random_between(0.5, 2),
            random_between(0.1, 64),
            random_between(1e5, 1e11),
        });
        for (size_t i = 0; i < LOAD_QUANTITIES; i++)
            require(step.rates[i] >= 0 && step.rates[i] < MAX_RATE);
        require(step.rates[STALL_CYCLES] <= 0.995 * step.rates[USER_CYCLES]);
        for (const struct probed_estimate *estimate = level.estimates;
             estimate < level.estimates + PROBED_ESTIMATES; estimate++)
            require(0 <= estimate->low && estimate->low <= estimate->value &&
                    estimate->value <= estimate->high);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rates_are_proportional_to_the_evictions),
        cmocka_unit_test(an_incomplete_curve_names_its_cause),
        cmocka_unit_test(each_reference_load_is_recognised),
        cmocka_unit_test(a_stream_is_recognised_while_l3_keeps_lines_longer),
        cmocka_unit_test(a_neighbours_traffic_is_not_the_workloads),
        cmocka_unit_test(a_pipes_copies_are_not_taken_for_stalls),
        cmocka_unit_test(siblings_share_their_evictions),
        cmocka_unit_test(any_evidence_gives_a_valid_level),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
