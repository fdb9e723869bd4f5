/* The governor's pure parts, against a model of a program. */
#include "support/check.h"

#include "base/clock.h"
#include "tasks/policy.h"
#include "tasks/power_cap.h"

struct program {
    unsigned workers;
    double useful; /* workers beyond these add nothing */
    double noise;  /* the most that a call's time varies by; and one call in 20 takes double */
};

struct outcome {
    double slowdown, cpu_saved; /* against all the workers */
    unsigned moves;
};

static struct outcome run(struct policy *policy, struct program program,
                          enum pressure_level pressure, double seconds)
{
    double wall_s = 0, cpu_s = 0, plain_s = 0;
    unsigned moves = 0;
    while (plain_s < seconds) {
        unsigned before = policy->committed ? policy->committed : program.workers;
        unsigned workers =
            policy_limit(policy, (struct policy_input){pressure, 1, program.workers});
        double call_s = 0.005 * (1 + program.noise * ((double)(next_random() % 2001) / 1000 - 1));
        call_s *= program.noise > 0 && next_random() % 20 == 0 ? 2 : 1;
        plain_s += call_s;
        call_s *= fmin(program.workers, program.useful) / fmin(workers, program.useful);
        wall_s += call_s;
        cpu_s += call_s * workers;
        policy_record(policy, 1, (int64_t)(call_s * 1e9));
        moves += policy->committed != before;
    }
    return (struct outcome){wall_s / plain_s - 1, 1 - cpu_s / (plain_s * program.workers), moves};
}

static void the_rule_needs_both_meters(void **state)
{
    static const struct {
        struct package_meters meters;
        enum pressure_level expected;
    } cases[] = {
        {{false, 90, 60, NAN, NAN}, PRESSURE_HIGH},  {{false, 90, 5, NAN, NAN}, PRESSURE_MIXED},
        {{false, 30, 60, NAN, NAN}, PRESSURE_MIXED}, {{false, 50, 30, NAN, NAN}, PRESSURE_MIXED},
        {{false, 30, 5, NAN, NAN}, PRESSURE_LOW},    {{true, 90, 60, NAN, NAN}, PRESSURE_UNKNOWN},
        {{false, NAN, NAN, 1, 45}, PRESSURE_HIGH},   {{false, NAN, NAN, 1, 5}, PRESSURE_POSSIBLE},
        {{false, NAN, NAN, .1, 45}, PRESSURE_MIXED}, {{false, NAN, NAN, .1, 5}, PRESSURE_LOW},
        {{false, NAN, NAN, 1, 8, 8}, PRESSURE_HIGH}, {{false, 90, NAN, NAN, 45}, PRESSURE_HIGH},
        {{false, NAN, 5, 1, NAN}, PRESSURE_MIXED},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        struct package_scale scale = package_scale_of(8, 115);
        scale.concurrency = 64;
        assert_int_equal(pressure_of(&cases[i].meters, &scale), cases[i].expected);
    }
}

static void thresholds_follow_the_machine(void **state)
{
    struct package_meters meters = {false, 90, 40, NAN, NAN};
    struct package_scale small = package_scale_of(8, 115), large = package_scale_of(96, 360);
    assert_int_equal(pressure_of(&meters, &small), PRESSURE_HIGH);
    assert_int_equal(pressure_of(&meters, &large), PRESSURE_LOW);

    struct package_scale unrated = package_scale_of(8, 0);
    pressure_of(&(struct package_meters){false, 300, 200, NAN, NAN}, &unrated);
    assert_int_equal(pressure_of(&meters, &unrated), PRESSURE_LOW);
}

static void it_stops_where_more_workers_stop_helping(void **state)
{
    struct policy policy = policy_new(0.05);
    struct outcome outcome = run(&policy, (struct program){16, 6}, PRESSURE_HIGH, 20);
    assert_int_equal(policy.committed, 6);
    assert_int_equal(outcome.moves, 3);
    assert_true(outcome.slowdown < 0.01 && outcome.cpu_saved > 0.55);
}

static void small_losses_do_not_add_up(void **state)
{
    struct policy policy = policy_new(0.05);
    for (int call = 0; call < 5000; call++) {
        unsigned workers = policy_limit(&policy, (struct policy_input){PRESSURE_HIGH, 1, 16});
        policy_record(&policy, 1, (int64_t)(5e6 * (1 + 0.008 * (16 - workers))));
    }
    assert_int_equal(policy.committed, 10);
    assert_near(policy.slowdown, 0.048, 1e-3);
}

static void the_allowed_slowdown_decides(void **state)
{
    struct program triad = {2, 1.25, 0.05};
    struct policy strict = policy_new(0.05), lenient = policy_new(0.4);
    assert_true(run(&strict, triad, PRESSURE_HIGH, 20).slowdown < 0.01);
    assert_true(strict.undos > 0);
    struct outcome outcome = run(&lenient, triad, PRESSURE_HIGH, 20);
    assert_true(outcome.slowdown < 0.4 && outcome.cpu_saved > 0.3);
}

static void work_that_scales_is_left_alone(void **state)
{
    for (unsigned workers = 2; workers <= 128; workers *= 2) {
        for (enum pressure_level pressure = PRESSURE_POSSIBLE; pressure <= PRESSURE_HIGH;
             pressure++) {
            struct policy policy = policy_new(workers == 16 ? 1 : 0.05);
            struct program program = {workers, workers, 0.05};
            assert_true(run(&policy, program, pressure, 2).slowdown < 0.02);
            assert_true(run(&policy, program, pressure, 60).slowdown < 0.002);
            assert_int_equal(policy.cuts, 0);
        }
    }
}

static void noise_causes_no_flapping(void **state)
{
    struct policy policy = policy_new(0.05);
    struct outcome outcome = run(&policy, (struct program){2, 1, 0.05}, PRESSURE_HIGH, 60);
    assert_in_range(outcome.moves, 1, 5);
    assert_true(outcome.cpu_saved > 0.44);
}

static void flapping_meters_are_followed_ever_less(void **state)
{
    struct policy policy = policy_new(0.05);
    for (int turn = 0; turn < 300; turn++)
        run(&policy, (struct program){2, 1}, turn % 2 ? PRESSURE_LOW : PRESSURE_HIGH, 0.2);
    assert_in_range(policy.cuts, 1, 12);
}

static void a_new_phase_gets_its_workers_back(void **state)
{
    struct policy policy = policy_new(0.05);
    run(&policy, (struct program){16, 4}, PRESSURE_HIGH, 5);
    assert_int_equal(policy.committed, 4);
    run(&policy, (struct program){16, 16}, PRESSURE_MIXED, 0.25);
    assert_int_equal(policy.committed, 16);
}

static void a_new_phase_is_tried_without_the_old_ones_delay(void **state)
{
    struct policy policy = policy_new(0.05);
    run(&policy, (struct program){2, 2}, PRESSURE_POSSIBLE, 20);
    for (int call = 0; call < 50; call++) {
        policy_limit(&policy, (struct policy_input){PRESSURE_POSSIBLE, 1, 2});
        policy_record(&policy, 1, 10 * MILLISECOND);
    }
    assert_int_equal(policy.committed, 1);
}

static void one_input_serves_phases_of_both_kinds(void **state)
{
    struct policy memory = policy_new(0.05), compute = policy_new(0.05);
    for (int turn = 0; turn < 50; turn++) {
        run(&memory, (struct program){8, 2, 0.02}, PRESSURE_HIGH, 0.1);
        run(&compute, (struct program){8, 8, 0.02}, PRESSURE_HIGH, 0.1);
    }
    assert_int_equal(memory.committed, 2);
    assert_int_equal(compute.cuts, 0);
}

/* Gives the ceiling after 30 s, and counts its moves. */
static unsigned hold_cap(struct power_cap *cap, double worker_w, unsigned *moves)
{
    static int64_t now_ns;
    *moves = 0;
    for (int step = 0; step < 600; step++, now_ns += 50 * MILLISECOND) {
        unsigned running = cap->ceiling;
        double power_w = 60 + worker_w * running + (double)(next_random() % 100) / 100;
        *moves +=
            power_cap_step(cap, power_w, now_ns - 100 * MILLISECOND, running, now_ns) != running;
    }
    return cap->ceiling;
}

static void the_cap_is_held_without_flapping(void **state)
{
    struct power_cap cap = power_cap_new(100, 16);
    unsigned moves;
    assert_int_equal(hold_cap(&cap, 6, &moves), 6);
    assert_in_range(moves, 1, 3);
    assert_int_equal(hold_cap(&cap, 2, &moves), 16);
    assert_int_equal(hold_cap(&cap, 50, &moves), 1);
    assert_int_equal(power_cap_step(&cap, NAN, 0, 1, 0), 16);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_rule_needs_both_meters),
        cmocka_unit_test(thresholds_follow_the_machine),
        cmocka_unit_test(it_stops_where_more_workers_stop_helping),
        cmocka_unit_test(small_losses_do_not_add_up),
        cmocka_unit_test(the_allowed_slowdown_decides),
        cmocka_unit_test(work_that_scales_is_left_alone),
        cmocka_unit_test(noise_causes_no_flapping),
        cmocka_unit_test(flapping_meters_are_followed_ever_less),
        cmocka_unit_test(a_new_phase_gets_its_workers_back),
        cmocka_unit_test(a_new_phase_is_tried_without_the_old_ones_delay),
        cmocka_unit_test(one_input_serves_phases_of_both_kinds),
        cmocka_unit_test(the_cap_is_held_without_flapping),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
