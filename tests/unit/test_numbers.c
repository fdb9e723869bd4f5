#include "support/check.h"

#include "base/clock.h"
#include "base/number.h"
#include "base/sized_options.h"
#include "base/statistics.h"
#include "base/text.h"
#include "output/format.h"

static void durations_take_units(void **state)
{
    int64_t ns;
    assert_ok(parse_duration("250us", &ns));
    assert_int_equal(ns, 250 * MICROSECOND);
    assert_ok(parse_duration("1.5 min", &ns));
    assert_int_equal(ns, 90 * SECOND);

    const char *bad[] = {"", "5", "-1s", "s", "1,5s", "nans", "infs", "1e30s", "2 parsecs"};
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++) {
        assert_true(parse_duration(bad[i], &ns) < 0);
        assert_contains(error_text(), bad[i]);
    }
}

static void counts_take_units_and_stay_exact(void **state)
{
    uint64_t count;
    assert_ok(parse_count("100k", &count));
    assert_int_equal(count, 100000);
    assert_ok(parse_count("64MiB", &count));
    assert_int_equal(count, 64 << 20);
    assert_ok(parse_count("18446744073709551615", &count));
    assert_int_equal(count, UINT64_MAX);
    assert_int_equal(parse_count("18446744073709551616", &count), -ERANGE);
    assert_int_equal(parse_count("1.5", &count), -EINVAL);
}

static void kernel_numbers_are_whole_or_refused(void **state)
{
    int64_t value;
    uint64_t field;
    assert_true(parse_i64("-4500\n", &value) && value == -4500);
    assert_true(parse_i64("0x1f", &value) && value == 31);
    assert_false(parse_i64("<unknown>", &value) || parse_i64("12 kB", &value));
    assert_false(parse_i64("0x", &value) || parse_i64("", &value));
    assert_true(field_u64("user_usec 7\nuser 9\n", "user", &field) && field == 9);
    assert_false(field_u64("nonvoluntary: 3\n", "voluntary", &field));
    assert_int_equal(bit_field(0x883c0000, 22, 16), 0x3c);
    assert_int_equal(bit_field(UINT64_MAX, 63, 0), UINT64_MAX);
}

static void statistics_match_known_values(void **state)
{
    double values[] = {9, 4, 2, 5, 4, 7, 4, 5};
    struct running_stats tally = {0};
    for (size_t i = 0; i < 8; i++)
        running_stats_add(&tally, values[i]);
    assert_near(tally.mean, 5, 1e-12);
    assert_near(running_stats_stddev(&tally), sqrt(32.0 / 7), 1e-12);
    sort_doubles(values, 8);
    assert_near(quantile(values, 8, 0.5), 4.5, 0);
    assert_near(quantile(values, 8, 1), 9, 0);

    double many[1000];
    for (size_t i = 0; i < 1000; i++)
        many[i] = (double)(next_random() % 300);
    sort_doubles(many, 1000);
    for (size_t i = 1; i < 1000; i++)
        assert_true(many[i - 1] <= many[i]);
}

static void amounts_read_well(void **state)
{
    assert_string_equal(format_value(0.00125, "s").text, "1.25 ms");
    assert_string_equal(format_value(12.34, "s").text, "12.3 s");
    assert_string_equal(format_value(2899.6, "MHz").text, "2,900 MHz");
    assert_string_equal(format_value(1234567, "").text, "1,234,567");
    assert_string_equal(format_value(3 << 19, "B").text, "1.50 MiB");
    assert_string_equal(format_value(-1234, "").text, "-1,234");
    assert_string_equal(format_value(1e300, "W").text, "1e+300 W");
    assert_string_equal(format_value(NAN, "W").text, "-");
}

static void option_structs_may_grow(void **state)
{
    struct {
        size_t size, known;
    } ours;
    size_t older[] = {sizeof older[0], 99}, newer[] = {3 * sizeof newer[0], 7, 0};
    assert_ok(sized_options_copy(&ours, sizeof ours, older));
    assert_int_equal(ours.known, 0);
    assert_ok(sized_options_copy(&ours, sizeof ours, newer));
    assert_int_equal(ours.known, 7);
    newer[2] = 1;
    assert_int_equal(sized_options_copy(&ours, sizeof ours, newer), -EINVAL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(durations_take_units),
        cmocka_unit_test(counts_take_units_and_stay_exact),
        cmocka_unit_test(kernel_numbers_are_whole_or_refused),
        cmocka_unit_test(statistics_match_known_values),
        cmocka_unit_test(amounts_read_well),
        cmocka_unit_test(option_structs_may_grow),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
