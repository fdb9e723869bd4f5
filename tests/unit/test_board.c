/* The public calls, as a program uses them. */
#include "support/boards.h"
#include "support/check.h"

#include "base/clock.h"
#include "board/naming.h"
#include "board/section_writer.h"

#include <linux/seccomp.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static void a_reader_sees_what_was_committed(void **state)
{
    struct prony_writer_options options = {.size = sizeof options, .directory = scratch()};
    struct prony_meter_options joules = {sizeof joules, NULL, 1e-3, PRONY_COUNTER, PRONY_PROBED};
    struct prony_writer *writer;
    assert_ok(prony_writer_open("db", &options, &writer));
    int heat = prony_writer_add(writer, "heat_j", &joules);
    int queue = prony_writer_add(writer, "queue", NULL);
    assert_ok(prony_writer_publish(writer));

    struct prony_board *board = open_scratch_board();
    const struct prony_meter *meter = meter_named(board, "app.db.heat_j");
    struct prony_reading reading;
    assert_string_equal(prony_meter_unit(meter), "J");
    assert_string_equal(prony_meter_source(meter), "db");
    assert_true(prony_meter_kind(meter) == PRONY_COUNTER);
    assert_true(prony_meter_quality(meter) == PRONY_PROBED);
    assert_int_equal(prony_meter_read(meter, &reading), -ENODATA);

    assert_ok(prony_writer_set(writer, heat, 1.2344));
    assert_int_equal(prony_writer_set(writer, heat, 1), -ERANGE);
    assert_ok(prony_writer_commit(writer));
    assert_ok(prony_writer_set(writer, queue, 5)); /* not committed */
    assert_ok(prony_meter_read(meter, &reading));
    assert_near(reading.value, 1.234, 1e-12);
    assert_true(reading.sequence == 1 && reading.flags == 0 && reading.time_ns <= monotonic_ns());
    assert_int_equal(prony_meter_read(meter_named(board, "app.db.queue"), &reading), -ENODATA);
    assert_true(isnan(reading.value));

    assert_near(prony_meter_value(meter), 1.234, 1e-12);

    prony_writer_close(writer);
    assert_true(isnan(prony_meter_value(meter)));
    assert_ok(prony_meter_read(meter, &reading));
    assert_int_equal(reading.flags, PRONY_STALE);
    prony_board_close(board);
}

static void a_writer_refuses_what_is_wrong(void **state)
{
    struct prony_writer_options options = {.size = sizeof options, .directory = scratch()};
    struct prony_writer *first = publish("a", 1, PRONY_GAUGE, 0), *writer;
    assert_int_equal(prony_writer_open("../x", &options, &writer), -EINVAL);
    assert_int_equal(prony_writer_open("a.b", &options, &writer), -EINVAL);

    assert_ok(prony_writer_open("a", &options, &writer));
    assert_int_equal(prony_writer_add(writer, "<b>", NULL), -EINVAL);
    assert_int_equal(prony_writer_add(writer, "x", NULL), 0);
    assert_int_equal(prony_writer_add(writer, "x", NULL), -EEXIST);
    assert_int_equal(prony_writer_commit(writer), -EINVAL);
    assert_int_equal(prony_writer_publish(writer), -EBUSY);
    assert_contains(prony_last_error(), "running writer");
    prony_writer_close(first);
    assert_ok(prony_writer_publish(writer));
    assert_int_equal(prony_writer_set(writer, 1, 0), -EINVAL);
    prony_writer_close(writer);

    options.period_ns = 1;
    assert_ok(prony_writer_open("fast", &options, &writer));
    assert_ok(prony_writer_add(writer, "x", NULL));
    assert_int_equal(prony_writer_publish(writer), -EFBIG);
    prony_writer_close(writer);
}

static void a_sleeping_reader_catches_up(void **state)
{
    struct prony_writer *writer = publish("a", 3, PRONY_COUNTER, MILLISECOND);
    struct prony_board *board = open_scratch_board();
    struct prony_cursor *cursor;
    struct prony_reading frame;
    assert_ok(prony_cursor_open(meter_named(board, "app.a.m0"), &cursor));
    assert_int_equal(prony_cursor_next(cursor, &frame), 0);

    for (int i = 1; i <= 2000; i++) /* two seconds' worth */
        commit_multiples(writer, 3, i);
    for (int i = 1; i <= 2000; i++) {
        assert_int_equal(prony_cursor_next(cursor, &frame), 1);
        assert_int_equal(frame.sequence, i);
        assert_near(prony_cursor_value(cursor, meter_named(board, "app.a.m2")), 3.0 * i, 0);
    }
    assert_int_equal(prony_cursor_next(cursor, &frame), 0);

    for (int i = 2001; i <= 9000; i++)
        commit_multiples(writer, 3, i);
    assert_int_equal(prony_cursor_next(cursor, &frame), 1);
    assert_true(frame.sequence > 2001 && frame.sequence <= 7000);
    assert_near(frame.value, (double)frame.sequence, 0);
    prony_cursor_close(cursor);
    prony_board_close(board);
    prony_writer_close(writer);
}

static void handles_follow_a_restarted_writer(void **state)
{
    struct prony_writer *writer = publish("a", 2, PRONY_COUNTER, 0);
    struct prony_board *board = open_scratch_board();
    const struct prony_meter *kept = meter_named(board, "app.a.m0");
    const struct prony_meter *dropped = meter_named(board, "app.a.m1");
    struct prony_cursor *cursor;
    struct prony_reading reading;
    commit_multiples(writer, 2, 100);
    assert_ok(prony_cursor_open(kept, &cursor));
    assert_int_equal(prony_board_refresh(board), 0);

    prony_writer_close(writer);
    writer = publish("a", 1, PRONY_COUNTER, 0);
    commit_multiples(writer, 1, 7);
    assert_int_equal(prony_board_refresh(board), 1);
    assert_ok(prony_meter_read(kept, &reading));
    assert_true(reading.value == 7 && reading.flags == 0);
    assert_int_equal(prony_meter_read(dropped, &reading), -ENODATA);
    assert_int_equal(reading.flags, PRONY_STALE);
    assert_int_equal(prony_cursor_next(cursor, &reading), 1);
    assert_true(reading.value == 7 && reading.flags == PRONY_RESTARTED);
    assert_true(isnan(prony_cursor_value(cursor, dropped)));
    prony_cursor_close(cursor);
    prony_board_close(board);
    prony_writer_close(writer);
}

static void an_overdue_writer_is_stale(void **state)
{
    struct prony_writer *writer = publish("a", 1, PRONY_GAUGE, MILLISECOND);
    struct prony_board *board = open_scratch_board();
    struct prony_reading reading;
    commit_multiples(writer, 1, 1);
    sleep_until(monotonic_ns() + 200 * MILLISECOND);
    assert_ok(prony_meter_read(meter_named(board, "app.a.m0"), &reading));
    assert_int_equal(reading.flags, PRONY_STALE);
    prony_board_close(board);
    prony_writer_close(writer);
}

static void a_ratio_averages_by_its_counters(void **state)
{
    struct meter_record meters[3];
    meter_record_init(&meters[0], SYSTEM_SCOPE, "work");
    meter_record_init(&meters[1], SYSTEM_SCOPE, "busy_s");
    meter_record_init(&meters[2], SYSTEM_SCOPE, "speed");
    meters[0].kind = meters[1].kind = PRONY_COUNTER;
    meters[2].numerator = 0;
    meters[2].denominator = 1;
    meters[2].factor = 1;
    struct section_plan plan = {{scratch(), "s", 0644}, &(struct ring_plan){SECOND, 3}, 1, meters};
    struct section_writer *writer;
    assert_ok(section_writer_create(&plan, &writer));
    const struct ring *ring = section_writer_ring(writer, 0);
    ring_write(ring, 1 * SECOND, (uint64_t[]){0, 0, WORD_UNKNOWN});
    ring_write(ring, 2 * SECOND, (uint64_t[]){900, 9, gauge_word(100)});
    ring_write(ring, 3 * SECOND, (uint64_t[]){1100, 10, gauge_word(200)});

    struct prony_board *board = open_scratch_board();
    struct prony_reading reading;
    assert_ok(prony_meter_average(meter_named(board, "system.speed"), 2 * SECOND, &reading));
    assert_near(reading.value, 110, 1e-9); /* and not 150 */
    assert_ok(prony_meter_average(meter_named(board, "system.speed"), SECOND, &reading));
    assert_near(reading.value, 200, 1e-9);
    assert_ok(prony_meter_average(meter_named(board, "system.work"), INT64_MAX, &reading));
    assert_near(reading.value, 550, 1e-9);
    prony_board_close(board);
    section_writer_close(writer);
}

static void a_read_makes_no_system_call(void **state)
{
    if (under_sanitizer())
        skip("a sanitizer makes system calls of its own");
    struct prony_writer *writer = publish("a", 1, PRONY_GAUGE, SECOND);
    struct prony_board *board = open_scratch_board();
    const struct prony_meter *meter = meter_named(board, "app.a.m0");
    commit_multiples(writer, 1, 42);

    pid_t child = fork();
    if (child == 0) {
        struct prony_reading now, mean;
        if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) < 0) /* anything but exit now kills */
            _exit(77);
        bool ok = prony_meter_read(meter, &now) == 0 && prony_meter_average(meter, 1, &mean) == 0;
        syscall(SYS_exit, ok && now.value == 42 && mean.value == 42 ? 0 : 1);
    }
    int status;
    waitpid(child, &status, 0);
    prony_board_close(board);
    prony_writer_close(writer);
    if (WIFEXITED(status) && WEXITSTATUS(status) == 77)
        skip("needs seccomp in strict mode");
    assert_int_equal(status, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(a_reader_sees_what_was_committed),
        scratch_test(a_writer_refuses_what_is_wrong),
        scratch_test(a_sleeping_reader_catches_up),
        scratch_test(handles_follow_a_restarted_writer),
        scratch_test(an_overdue_writer_is_stale),
        scratch_test(a_ratio_averages_by_its_counters),
        scratch_test(a_read_makes_no_system_call),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
