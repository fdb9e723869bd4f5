/* The governor against a scripted board, on a clock of the test's own. */
#include "support/check.h"

#include "base/clock.h"
#include "board/naming.h"
#include "board/section_writer.h"
#include "support/boards.h"
#include "support/synthetic.h"
#include "tasks/governor.h"

#include <stdio.h>
#include <unistd.h>

enum { WORKERS = 8, METERS = 5 };

struct load {
    double power_w, concurrency;
};

static const struct load both_high = {100, 60}, both_low = {20, 2}, only_power = {100, 2},
                         only_memory = {20, 60}, medium = {50, 30};

static struct {
    struct machine machine;
    struct section_writer *daemon;
    struct prony_governor *governor;
    struct policy policy;
    int64_t now_ns, written_ns;
    unsigned running, min_workers; /* the last limit, and the lowest of the last run() */
} fixture;

/* A period makes a reader hold the frames' times against the real clock. */
static void start_daemon(int64_t period_ns)
{
    struct meter_record meters[METERS];
    for (size_t package = 0; package < 2; package++) {
        meter_record_init(&meters[2 * package], SCOPE(PACKAGE, package), "power_w");
        meter_record_init(&meters[2 * package + 1], SCOPE(PACKAGE, package), "mem_concurrency");
    }
    meter_record_init(&meters[4], SYSTEM_SCOPE, "power_w");
    struct section_plan plan = {
        {scratch(), "system", 0644}, &(struct ring_plan){period_ns, METERS}, 1, meters};
    assert_ok(section_writer_create(&plan, &fixture.daemon));
}

static void stop_daemon(void)
{
    section_writer_close(fixture.daemon);
    fixture.daemon = NULL;
}

static void write_frame(int64_t time_ns, struct load first, struct load second)
{
    const uint64_t words[METERS] = {gauge_word(first.power_w), gauge_word(first.concurrency),
                                    gauge_word(second.power_w), gauge_word(second.concurrency),
                                    gauge_word(40 + 10.0 * fixture.running)};
    ring_write(section_writer_ring(fixture.daemon, 0), fixture.written_ns = time_ns, words);
}

/* The work is as quick with any number of workers, so the meters alone decide. */
static unsigned run(double seconds, struct load first, struct load second)
{
    const int64_t call_ns = 5 * MILLISECOND;
    fixture.min_workers = WORKERS;
    for (int64_t end_ns = fixture.now_ns + (int64_t)(seconds * 1e9); fixture.now_ns < end_ns;) {
        if (fixture.daemon && fixture.now_ns - fixture.written_ns >= 100 * MILLISECOND)
            write_frame(fixture.now_ns, first, second);
        fixture.running =
            governor_decide(fixture.governor, &fixture.policy, WORKERS, fixture.now_ns);
        fixture.min_workers =
            fixture.running < fixture.min_workers ? fixture.running : fixture.min_workers;
        governor_record(fixture.governor, &fixture.policy, 1, call_ns);
        fixture.now_ns += call_ns;
    }
    /* Ends outside any check, so that the workers admitted are those of the decision. */
    return fixture.running == fixture.policy.committed ? fixture.running
                                                       : run(0.005, first, second);
}

/* Even workers are in package 0. The machine has already shown what it can do. */
static void start(struct prony_governor_options options, int64_t period_ns)
{
    static const unsigned cpus[WORKERS] = {0, 4, 1, 5, 2, 6, 3, 7};
    options.size = sizeof options;
    options.directory = scratch();
    fixture.machine = synthetic_machine(2, 1, 4, 1);
    start_daemon(period_ns);
    assert_ok(governor_open_on(&fixture.machine, WORKERS, cpus, &options, &fixture.governor));
    fixture.policy = governor_new_policy(fixture.governor);
    fixture.now_ns = monotonic_ns();
    fixture.written_ns = 0;
    fixture.running = WORKERS;
    run(0.005, both_high, both_high);
    write_frame(fixture.now_ns += SECOND, both_low, both_low);
}

static int stop(void **state)
{
    prony_governor_close(fixture.governor);
    stop_daemon();
    machine_close(&fixture.machine);
    fixture.governor = NULL;
    return remove_scratch(state);
}

static unsigned admitted_in(unsigned package)
{
    unsigned count = 0;
    for (unsigned worker = package; worker < WORKERS; worker += 2)
        count += (unsigned)prony_governor_admits(fixture.governor, worker);
    return count;
}

static double published(const char *name)
{
    struct prony_board *board = open_scratch_board();
    double value = prony_meter_value(meter_named(board, name));
    prony_board_close(board);
    return value;
}

static void one_high_does_not_throttle(void **state)
{
    start((struct prony_governor_options){0}, 0);
    run(20, only_power, only_memory);
    assert_int_equal(fixture.min_workers, WORKERS);
    assert_near(published("app.governor.parked_s"), 0, 0);
    assert_near(published("app.governor.pressure"), 1, 0);
}

static void both_high_throttles_there_and_both_low_restores(void **state)
{
    start((struct prony_governor_options){0}, 0);
    assert_int_equal(run(2, only_power, both_high), 5);
    assert_int_equal(admitted_in(0), 4);
    assert_int_equal(admitted_in(1), 1);
    assert_near(published("app.governor.worker_limit"), 5, 0);
    assert_near(published("app.governor.package1.worker_limit"), 1, 0);
    assert_near(published("app.governor.parked_s"), 5.5, 0.5);

    assert_int_equal(run(2, both_high, both_high), 2);
    assert_int_equal(run(0.3, both_high, both_low), 5);
    assert_int_equal(admitted_in(0), 1);
    assert_int_equal(admitted_in(1), 4);
    assert_int_equal(run(0.3, both_low, both_low), WORKERS);
    assert_near(published("app.governor.worker_limit"), WORKERS, 0);
}

static void between_the_thresholds_nothing_moves(void **state)
{
    start((struct prony_governor_options){0}, 0);
    assert_int_equal(run(2, both_high, both_high), 2);
    double cuts = published("app.governor.cuts");
    const struct load fluctuating[] = {both_high, medium, only_power, only_memory};
    for (int turn = 0; turn < 100; turn++) {
        struct load load = fluctuating[next_random() % 4];
        assert_int_equal(run(0.2, load, load), 2);
    }
    assert_near(published("app.governor.cuts"), cuts, 0);
    assert_near(published("app.governor.undos"), 0, 0);
}

static void a_dead_daemon_restores_all_until_it_is_back(void **state)
{
    start((struct prony_governor_options){0}, 0);
    assert_int_equal(run(2, both_high, both_high), 2);
    stop_daemon();
    assert_int_equal(run(0.06, both_high, both_high), WORKERS);
    run(5, both_high, both_high);
    assert_int_equal(fixture.min_workers, WORKERS);
    assert_true(isnan(published("app.governor.pressure")));

    start_daemon(0);
    assert_int_equal(run(3, both_high, both_high), 2);
}

static void a_hung_daemon_restores_all(void **state)
{
    start((struct prony_governor_options){0}, 100 * MILLISECOND);
    assert_int_equal(run(100, both_high, both_high), 2);
    write_frame(monotonic_ns() - SECOND, both_high, both_high);
    fixture.written_ns = INT64_MAX;
    assert_int_equal(run(0.06, both_high, both_high), WORKERS);
}

static void the_cap_holds_whatever_the_pressure(void **state)
{
    start((struct prony_governor_options){.power_cap_w = 85}, 0);
    assert_int_equal(run(3, only_power, only_power), 4);
    run(10, only_power, only_power);
    assert_int_equal(fixture.min_workers, 4);
    assert_int_equal(admitted_in(0), 2);
    stop_daemon();
    assert_int_equal(run(0.06, both_low, both_low), WORKERS);
}

static void a_second_governor_takes_another_name(void **state)
{
    start((struct prony_governor_options){.name = "solver"}, 0);
    struct prony_governor_options options = {sizeof options, .name = "solver",
                                             .directory = scratch()};
    struct prony_governor *second = NULL;
    assert_ok(governor_open_on(&fixture.machine, 3, NULL, &options, &second));
    char name[64];
    snprintf(name, sizeof name, "app.solver-%d.workers", getpid());
    assert_near(published(name), 3, 0);
    assert_int_equal(prony_governor_update(second, NAN), 3);
    assert_true(prony_governor_admits(second, 2) && !prony_governor_admits(second, 3));
    prony_governor_close(second);
}

static void bad_options_are_named(void **state)
{
    static const struct {
        unsigned workers, cpu;
        struct prony_governor_options options;
        const char *cause;
    } cases[] = {
        {0, 0, {0}, "1 to 8192 workers"},
        {1, 9999, {0}, "CPU 9999"},
        {1, 0, {.max_slowdown_pct = NAN}, "slowdown"},
        {1, 0, {.power_cap_w = -5}, "power cap"},
        {1, 0, {.flags = 4}, "flag"},
        {1, 0, {.name = "a b"}, "name"},
    };
    fixture.machine = synthetic_machine(1, 1, 1, 1);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        struct prony_governor_options options = cases[i].options;
        options.size = sizeof options;
        options.directory = scratch();
        assert_int_equal(governor_open_on(&fixture.machine, cases[i].workers, &cases[i].cpu,
                                          &options, &fixture.governor),
                         -EINVAL);
        assert_contains(prony_last_error(), cases[i].cause);
    }
}

#define fixture_test(test) cmocka_unit_test_setup_teardown(test, make_scratch, stop)

int main(void)
{
    const struct CMUnitTest tests[] = {
        fixture_test(one_high_does_not_throttle),
        fixture_test(both_high_throttles_there_and_both_low_restores),
        fixture_test(between_the_thresholds_nothing_moves),
        fixture_test(a_dead_daemon_restores_all_until_it_is_back),
        fixture_test(a_hung_daemon_restores_all),
        fixture_test(the_cap_holds_whatever_the_pressure),
        fixture_test(a_second_governor_takes_another_name),
        fixture_test(bad_options_are_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
