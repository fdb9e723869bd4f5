#include "support/check.h"

#include "base/clock.h"
#include "board/board.h"
#include "board/naming.h"
#include "live/window.h"

enum { ENERGY, POWER, TEMP, COLUMNS };

#define PERIOD (10 * MILLISECOND)

struct rig {
    struct section_writer *writer;
    struct prony_board *board;
    struct window *window;
    int64_t time_ns;
};

/* Its frames begin at `time_ns`. */
static struct rig rig_open(int64_t time_ns)
{
    struct meter_record records[COLUMNS];
    meter_record_init(&records[ENERGY], SYSTEM_SCOPE, "energy_j");
    meter_record_init(&records[POWER], SYSTEM_SCOPE, "power_w");
    meter_record_init(&records[TEMP], SYSTEM_SCOPE, "temp_c");
    records[ENERGY].kind = PRONY_COUNTER;
    records[POWER].numerator = ENERGY;
    records[POWER].denominator = COLUMN_TIME;
    records[POWER].factor = 1;

    struct rig rig = {.time_ns = time_ns};
    struct section_plan plan = {
        .rings = &(struct ring_plan){PERIOD, COLUMNS}, .ring_count = 1, .meters = records};
    assert_ok(section_writer_create(&plan, &rig.writer));
    assert_ok(board_open_writer(rig.writer, &rig.board));
    rig.window = window_open(prony_board_find(rig.board, "system.energy_j"));
    return rig;
}

static void rig_close(struct rig *rig)
{
    window_close(rig->window);
    prony_board_close(rig->board);
    section_writer_close(rig->writer);
}

static bool step(struct rig *rig, int64_t after_ns, uint64_t joules, double celsius)
{
    uint64_t words[COLUMNS] = {joules, gauge_word(1e9), gauge_word(celsius)};
    ring_write(section_writer_ring(rig->writer, 0), rig->time_ns += after_ns, words);
    return window_advance(rig->window, SECOND);
}

static void values_come_a_second_apart_and_agree(void **state)
{
    struct rig rig = rig_open(monotonic_ns());
    const double *values = rig.window->values;
    step(&rig, 0, 0, 0);

    uint64_t joules = 0, shown = 0;
    int64_t shown_ns = rig.time_ns;
    double sum = 0, count = 0, stretches = 0;
    for (int i = 0; i < 10000; i++) {
        double celsius = (double)(next_random() % 100);
        joules += next_random() % 1000;
        sum += celsius;
        count++;
        bool changed = step(&rig, (int64_t)(next_random() % (2 * PERIOD)), joules, celsius);
        assert_int_equal(changed, rig.time_ns - shown_ns >= SECOND);
        if (changed) {
            assert_near(values[POWER],
                        (double)(joules - shown) / seconds_of(rig.time_ns - shown_ns), 1e-6);
            assert_near(values[TEMP], sum / count, 1e-9);
            shown = joules;
            shown_ns = rig.time_ns;
            sum = count = 0;
            stretches++;
        }
        assert_near(values[ENERGY], (double)shown, 0);
    }
    assert_near(stretches, 99, 3);
    rig_close(&rig);
}

static void a_sensor_that_is_known_briefly_gives_no_power(void **state)
{
    struct rig rig = rig_open(monotonic_ns());
    step(&rig, 0, 0, 50);
    step(&rig, PERIOD, 7, 50);
    assert_true(step(&rig, SECOND, WORD_UNKNOWN, NAN));
    for (int i = 0; i < COLUMNS; i++)
        assert_true(isnan(rig.window->values[i]));

    step(&rig, SECOND - PERIOD, 100, 60);
    assert_true(step(&rig, PERIOD, 107, 60));
    assert_true(isnan(rig.window->values[POWER]));
    assert_true(step(&rig, SECOND, 127, 60));
    assert_near(rig.window->values[POWER], 20, 1e-9);
    rig_close(&rig);
}

static void a_writer_that_hangs_is_stale_until_it_goes_on(void **state)
{
    struct rig rig = rig_open(monotonic_ns() - 4 * SECOND);
    step(&rig, 0, 0, 50);
    step(&rig, SECOND, 10, 50);
    assert_true(rig.window->stale);
    assert_true(step(&rig, 9 * SECOND, 100, 50));
    assert_false(rig.window->stale);
    assert_near(rig.window->values[POWER], 10, 1e-9);
    rig_close(&rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_come_a_second_apart_and_agree),
        cmocka_unit_test(a_sensor_that_is_known_briefly_gives_no_power),
        cmocka_unit_test(a_writer_that_hangs_is_stale_until_it_goes_on),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
