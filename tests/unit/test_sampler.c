/* The sampler, with sources whose every value is known. */
#include "support/boards.h"
#include "support/check.h"

#include "client/accumulator.h"
#include "sampler/sampler.h"

#include <semaphore.h>

static struct cpu cpus[] = {{.id = 0, .package = 0}, {.id = 1, .package = 1}};
static const struct machine machine = {.cpus = cpus, .cpu_count = 2, .package_count = 2};

static _Atomic int samples;
static sem_t blocked, release;

struct slots {
    struct slot *slot[4];
};

static int good_open(struct source_context *context, void *state)
{
    struct slots *self = state;
    self->slot[0] = declare_energy(context, SCOPE(PACKAGE, 0), "energy_j");
    self->slot[1] = declare_energy(context, SCOPE(PACKAGE, 0), "dram_energy_j");
    self->slot[2] = declare_gauge(context, SCOPE(PACKAGE, 0), "temp_c");
    return 0;
}

static void good_sample(struct source_context *context, void *state)
{
    struct slots *self = state;
    samples++;
    slot_add(self->slot[0], context->edge == EDGE_LAST ? 50000000 : 0);
    slot_add(self->slot[1], context->edge == EDGE_LAST ? 10000000 : 0);
    slot_set(self->slot[2], 40);
}

static int second_open(struct source_context *context, void *state)
{
    struct slots *self = state;
    self->slot[0] = declare_energy(context, SCOPE(PACKAGE, 0), "energy_j");
    self->slot[1] = declare_energy(context, SCOPE(PACKAGE, 1), "energy_j");
    self->slot[2] = declare_gauge(context, SCOPE(PACKAGE, 1), "temp_c");
    self->slot[3] = declare_counter(context, SCOPE(PACKAGE, 1), "silent", 1);
    return 0;
}

static void second_sample(struct source_context *context, void *state)
{
    struct slots *self = state;
    slot_add(self->slot[0], 999);
    slot_add(self->slot[1], context->edge == EDGE_LAST ? 7000000 : 0);
    slot_set(self->slot[2], 65);
    if (context->edge == EDGE_FIRST)
        slot_add(self->slot[3], 0);
}

static int broken_open(struct source_context *context, void *state)
{
    declare_energy(context, SCOPE(PACKAGE, 0), "energy_j");
    source_set_remedy(context, "ask nicely");
    error_set("it is locked");
    return -EACCES;
}

static int stuck_open(struct source_context *context, void *state)
{
    declare_gauge(context, SYSTEM_SCOPE, "stuck");
    return 0;
}

static void stuck_sample(struct source_context *context, void *state)
{
    bool *once = state;
    if (context->edge == EDGE_NONE && !*once) {
        *once = true;
        sem_post(&blocked);
        sem_wait(&release);
    }
}

#define STATE .state_size = sizeof(struct slots)
static const struct source good = {"good", STATE, .open = good_open, .sample = good_sample};
static const struct source second = {"second", STATE, .quality = PRONY_PROBED, .open = second_open,
                                     .sample = second_sample};
static const struct source broken = {"broken", .supplies = "*.locked", .open = broken_open};
static const struct source stuck = {"stuck", STATE, .speed = SOURCE_SLOW, .open = stuck_open,
                                    .sample = stuck_sample};

static struct sampler *open_with(const struct source *const *choice, const char *const *globs,
                                 int64_t interval_ns)
{
    struct sampler_options options = {interval_ns, .sources.globs = globs, .choice = choice};
    struct sampler *sampler;
    samples = 0;
    assert_ok(sampler_open(&machine, &options, &sampler));
    return sampler;
}

static void wait_for_samples(int count)
{
    for (int64_t end_ns = monotonic_ns() + 30 * SECOND; samples < count;) {
        require(monotonic_ns() < end_ns);
        sleep_until(monotonic_ns() + MILLISECOND);
    }
}

static void each_meter_has_its_best_source(void **state)
{
    struct sampler *sampler =
        open_with((const struct source *[]){&broken, &good, &second, NULL}, NULL, SECOND);
    const struct prony_board *board = sampler_board(sampler);
    struct board_accumulator frames;
    assert_ok(board_accumulator_open(&frames, board));
    assert_ok(sampler_start(sampler));
    sampler_stop(sampler);
    board_accumulator_update(&frames);

    assert_string_equal(prony_meter_source(meter_named(board, "package0.energy_j")), "good");
    assert_string_equal(prony_meter_source(meter_named(board, "package1.power_w")), "second");
    assert_true(prony_meter_quality(meter_named(board, "system.power_w")) == PRONY_PROBED);
    assert_near(summary_value(board_accumulator_find(&frames, "system.energy_j")), 50 + 10 + 7,
                1e-9);
    assert_near(summary_value(board_accumulator_find(&frames, "system.temp_c")), 65, 0);
    assert_true(isnan(summary_value(board_accumulator_find(&frames, "package1.silent"))));
    assert_null(prony_board_find(board, "system.dram_energy_j")); /* one package lacks it */

    char why[256];
    sampler_explain(sampler, "cpu0.locked", why, sizeof why);
    assert_string_equal(why, "it is locked; ask nicely");
    board_accumulator_close(&frames);
    sampler_close(sampler);
}

static void only_wanted_meters_are_sampled(void **state)
{
    struct sampler *sampler = open_with((const struct source *[]){&good, &second, NULL},
                                        (const char *[]){"package1.power_w", NULL}, SECOND);
    assert_ok(sampler_start(sampler));
    meter_named(sampler_board(sampler), "package1.energy_j");
    assert_null(prony_board_meter(sampler_board(sampler), 2));
    sampler_close(sampler);
    assert_int_equal(samples, 0);
}

static void a_stuck_source_delays_no_other(void **state)
{
    sem_init(&blocked, 0, 0);
    sem_init(&release, 0, 0);
    struct sampler *sampler =
        open_with((const struct source *[]){&stuck, &good, NULL}, NULL, MILLISECOND);
    assert_ok(sampler_start(sampler));
    sem_wait(&blocked);
    wait_for_samples(samples + 20);
    sem_post(&release);
    sampler_close(sampler);
}

static void dawdle(struct source_context *context, void *state)
{
    samples++;
    sleep_until(context->now_ns + 3 * MILLISECOND);
}

/* If the period ran from the end of each sample, frames would fall evenly all round it. */
static void frames_keep_to_the_grid(void **state)
{
    const int64_t period_ns = 20 * MILLISECOND;
    const struct source slow = {"slow", STATE, .open = stuck_open, .sample = dawdle};
    struct sampler *sampler = open_with((const struct source *[]){&slow, NULL}, NULL, period_ns);
    struct prony_cursor *cursor;
    struct prony_reading frame;
    assert_ok(prony_cursor_open(prony_board_meter(sampler_board(sampler), 0), &cursor));
    assert_ok(sampler_start(sampler));
    wait_for_samples(42);

    double x = 0, y = 0;
    for (int i = 0; i <= 40 && prony_cursor_next(cursor, &frame) == 1; i++) {
        double angle = 2 * M_PI * (double)(frame.time_ns % period_ns) / (double)period_ns;
        x += i ? cos(angle) : 0;
        y += i ? sin(angle) : 0;
    }
    prony_cursor_close(cursor);
    sampler_close(sampler);
    assert_true(hypot(x, y) / 40 > 0.3);
}

static void each_source_keeps_its_own_rate(void **state)
{
    struct source lazy = good, eager = second;
    lazy.shortest_period_ns = 5 * SECOND;
    eager.longest_period_ns = 10 * MILLISECOND;
    struct sampler *sampler =
        open_with((const struct source *[]){&lazy, &eager, NULL}, NULL, SECOND);
    const struct prony_board *board = sampler_board(sampler);
    assert_int_equal(prony_meter_period_ns(meter_named(board, "package0.temp_c")), 5 * SECOND);
    assert_int_equal(prony_meter_period_ns(meter_named(board, "package1.temp_c")),
                     10 * MILLISECOND);
    sampler_close(sampler);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_meter_has_its_best_source),
        cmocka_unit_test(only_wanted_meters_are_sampled),
        cmocka_unit_test(a_stuck_source_delays_no_other),
        cmocka_unit_test(frames_keep_to_the_grid),
        cmocka_unit_test(each_source_keeps_its_own_rate),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
