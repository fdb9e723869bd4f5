#include "support/check.h"

#include "base/array.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "board/naming.h"
#include "recording/writer.h"
#include "recording/writer_numbers.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { TRIALS = 200000 };

static const char *real(double value, int digits)
{
    static char text[NUMBER_BUFFER_SIZE];
    *put_real(text, value, digits) = '\0';
    return text;
}

static void fixed_numbers_match_printf(void **state)
{
    for (int i = 0; i < TRIALS; i++) {
        uint64_t steps = next_random() >> next_random() % 64;
        int decimals = (int)(next_random() % (MAX_DECIMALS + 1));
        char ours[NUMBER_BUFFER_SIZE], digits[NUMBER_BUFFER_SIZE], theirs[NUMBER_BUFFER_SIZE];
        *put_fixed(ours, steps, decimals) = '\0';

        int whole = snprintf(digits, sizeof digits, "%0*" PRIu64, decimals + 1, steps) - decimals;
        text_format(theirs, sizeof theirs, "%.*s.%s", whole, digits, digits + whole);
        char *end = theirs + strlen(theirs);
        while (end[-1] == '0')
            end--;
        end[end[-1] == '.' ? -1 : 0] = '\0';
        assert_string_equal(ours, theirs);
    }
}

static void exact_numbers_read_back_the_same(void **state)
{
    for (int i = 0; i < TRIALS; i++) {
        double any = gauge_value(next_random());
        double usual = ldexp((double)(int64_t)next_random(), (int)(next_random() % 100) - 95);
        require(isnan(any) || strtod(real(any, EXACT_DIGITS), NULL) == any);
        require(strtod(real(usual, EXACT_DIGITS), NULL) == usual);
        assert_near(strtod(real(usual, 8), NULL), usual, fabs(usual) * 6e-8);
    }
}

static void numbers_are_no_longer_than_they_need_be(void **state)
{
    assert_string_equal(real(0.1, EXACT_DIGITS), "0.1");
    assert_string_equal(real(-1234.567, EXACT_DIGITS), "-1234.567");
    assert_string_equal(real(1e-300, EXACT_DIGITS), "1e-300");
    assert_string_equal(real(-0.0, 8), "0");
    assert_string_equal(real(99.9999999999, 8), "100");
    assert_string_equal(real(123456789012.4, 8), "123456789012");
}

static struct meter_record meter(struct scope scope, const char *quantity, const char *source,
                                 double scale)
{
    struct meter_record record;
    meter_record_init(&record, scope, quantity);
    text_copy(record.source, sizeof record.source, source);
    record.kind = scale > 0 ? PRONY_COUNTER : PRONY_GAUGE;
    record.scale = scale;
    return record;
}

static void the_golden_recording_is_still_what_we_write(void **state)
{
    struct meter_record meters[] = {
        meter(SCOPE(APP, 0), "queue.depth", "queue", 0),
        meter(SCOPE(CPU, 0), "busy_pct", "proc-stat", 0),
        meter(SCOPE(PACKAGE, 0), "energy_j", "powercap", 1e-6),
        meter(SYSTEM_SCOPE, "context_switches", "proc-stat", 1),
        meter(SYSTEM_SCOPE, "mem_latency_ns", "memory-probe", 0),
        meter(SYSTEM_SCOPE, "wall_power_estimate_w", "energy-model", 0),
    };
    meters[4].quality = PRONY_PROBED;
    meters[5].quality = PRONY_ESTIMATED;
    meters[5].low = 0.5;
    meters[5].high = 2;
    text_copy(meters[5].note, sizeof meters[5].note, "=not a formula");
    const uint64_t none = WORD_UNKNOWN;
    const uint64_t rows[][LENGTH(meters)] = {
        {gauge_word(-1.5), none, 0, 0, none, none},
        {gauge_word(0.1), gauge_word(50), 2500000, 1000, none, gauge_word(10)},
        {gauge_word(3), gauge_word(100), 5000001, 2000, gauge_word(140.25), gauge_word(20)},
        {none, none, none, none, none, none},
        {gauge_word(1e-7), gauge_word(100.0 / 3), 7500000, none - 1, gauge_word(150),
         gauge_word(15)},
    };
    struct recording_preamble preamble = {
        .origin_ns = 5 * SECOND,
        .origin_utc_ns = 1767323045678901000,
        .model = "Example CPU, 2 cores",
        .cpu_count = 2,
        .base_mhz = 2400,
        .host = "node1",
        .command = "sh -c 'echo \"a, b\"'",
    };

    struct recording_writer *writer;
    const char *path = scratch_path("run.csv");
    assert_ok(recording_writer_open(&(struct recording_options){.path = path}, &writer));
    recording_writer_describe(writer, &preamble);
    recording_writer_set_meters(writer, meters, LENGTH(meters));
    for (int64_t i = 0; i < (int64_t)LENGTH(rows); i++)
        assert_ok(recording_writer_add_row(writer, 5 * SECOND + i * SECOND / 10 + i / 4, rows[i]));
    assert_ok(recording_writer_close(writer));

    char ours[2048], golden[2048];
    assert_ok(path_read_text(path, ours, sizeof ours));
    assert_ok(path_read_text(TESTS_DIRECTORY "/golden/recording-v1.csv", golden, sizeof golden));
    assert_string_equal(ours, golden);
}

static bool has_entry(const char *name)
{
    return lstat(scratch_path(name), &(struct stat){0}) == 0;
}

static void rotation_deletes_no_link_and_no_edited_file(void **state)
{
    enum { KEPT = 3 };
    char path[PATH_MAX];
    text_copy(path, sizeof path, scratch_path("r.csv"));
    struct recording_options options = {.path = path, .rotate_bytes = 1, .kept_files = KEPT};
    struct meter_record record = meter(SYSTEM_SCOPE, "context_switches", "proc-stat", 1);
    struct recording_writer *writer;
    assert_ok(symlink("elsewhere.csv", path));
    assert_ok(recording_writer_open(&options, &writer));
    recording_writer_set_meters(writer, &record, 1);
    for (int64_t i = 0; i < KEPT; i++)
        assert_ok(recording_writer_add_row(writer, i * SECOND, &(uint64_t){0}));

    const struct timespec edited[] = {{.tv_nsec = UTIME_OMIT}, {.tv_sec = 1}};
    assert_ok(utimensat(AT_FDCWD, scratch_path("r.1.csv"), edited, 0));
    for (int64_t i = KEPT; i < KEPT + KEPT; i++)
        assert_ok(recording_writer_add_row(writer, i * SECOND, &(uint64_t){0}));
    assert_ok(recording_writer_close(writer));
    require(has_entry("r.csv") && has_entry("r.1.csv") && !has_entry("r.2.csv"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fixed_numbers_match_printf),
        cmocka_unit_test(exact_numbers_read_back_the_same),
        cmocka_unit_test(numbers_are_no_longer_than_they_need_be),
        scratch_test(the_golden_recording_is_still_what_we_write),
        scratch_test(rotation_deletes_no_link_and_no_edited_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
