#include "base/clock.h"
#include "board/naming.h"
#include "client/accumulator.h"
#include "support/check.h"

/* As at the end of a run, whose last frame comes early. */
static void a_short_frame_weighs_little(void **state)
{
    struct meter_record record;
    struct accumulator accumulator;
    meter_record_init(&record, SYSTEM_SCOPE, "power_w");
    assert_int_equal(accumulator_open(&accumulator, &record, 1), 0);
    accumulator_add(&accumulator, (uint64_t[]){gauge_word(100)}, SECOND);
    accumulator_add(&accumulator, (uint64_t[]){gauge_word(100)}, 2 * SECOND);
    accumulator_add(&accumulator, (uint64_t[]){gauge_word(310)}, 2 * SECOND + SECOND / 10);
    assert_float_equal(summary_over_time(accumulator.columns), 110, 1e-4);
    accumulator_close(&accumulator);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_short_frame_weighs_little)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
