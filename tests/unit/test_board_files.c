/* Sections that are damaged, untrusted, or from an earlier release. */
#include "support/boards.h"
#include "support/check.h"

#include "board/format.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { STRANGER = 4321 };

static _Alignas(64) char golden[8192], bytes[sizeof golden];
static size_t golden_size;

/* Two counters in 64 frames, of which three were committed: 1 and 2, 2 and 4, 3 and 6. */
static int load_golden(void **state)
{
    int fd = open(TESTS_DIRECTORY "/golden/app.golden.board", O_RDONLY);
    golden_size = (size_t)read(fd, golden, sizeof golden);
    return close(fd);
}

static void plant(const char *name, const char *content, size_t size)
{
    unlink(scratch_path(name));
    int fd = open(scratch_path(name), O_WRONLY | O_CREAT, 0644);
    require(write(fd, content, size) == (ssize_t)size);
    close(fd);
}

static void expect_refusal(int code, const char *words)
{
    struct prony_board *board;
    assert_int_equal(prony_board_open(scratch(), &board), code);
    assert_contains(prony_last_error(), words);
    assert_contains(prony_last_error(), scratch());
}

static void version_1_opens_whole(void **state)
{
    plant("app.golden.board", golden, golden_size);
    struct prony_board *board = open_scratch_board();
    struct prony_reading reading;
    assert_ok(prony_meter_read(meter_named(board, "app.golden.m1"), &reading));
    assert_true(reading.value == 6 && reading.sequence == 3 && reading.flags == PRONY_STALE);
    assert_null(prony_board_meter(board, 2));
    prony_board_close(board);
}

static void a_meter_of_an_unknown_scope_is_skipped(void **state)
{
    memcpy(bytes, golden, golden_size);
    struct section_header *header = (struct section_header *)bytes;
    ((struct meter_record *)(bytes + descriptions_size(1, 0)))->scope = SCOPE_KINDS + 7;
    header->checksum = descriptions_checksum(header);
    plant("app.golden.board", bytes, golden_size);

    struct prony_board *board = open_scratch_board();
    struct prony_reading reading;
    assert_null(prony_board_problem(board, 0));
    assert_null(prony_board_find(board, "app.golden.m0"));
    assert_ok(prony_meter_read(meter_named(board, "app.golden.m1"), &reading));
    assert_true(reading.value == 6);
    prony_board_close(board);
}

static void every_cut_is_a_clear_error(void **state)
{
    for (size_t size = 0; size < golden_size; size++) {
        plant("app.golden.board", golden, size);
        expect_refusal(-EBADMSG, "app.golden.board: cut short");
    }
}

static void every_flipped_description_is_a_clear_error(void **state)
{
    for (size_t at = 0; at < descriptions_size(1, 2); at++) {
        if (at / 4 == offsetof(struct section_header, closed) / 4)
            continue;
        memcpy(bytes, golden, golden_size);
        bytes[at] ^= (char)(1 << next_random() % 8);
        plant("app.golden.board", bytes, golden_size);
        struct prony_board *board;
        int status = prony_board_open(scratch(), &board);
        assert_true(status == -EBADMSG || status == -EPROTONOSUPPORT);
        assert_contains(prony_last_error(), "app.golden.board: ");
    }
}

static void read_everything(const struct prony_board *board)
{
    const struct prony_meter *meter;
    for (size_t i = 0; (meter = prony_board_meter(board, i)); i++) {
        struct prony_reading reading;
        struct prony_cursor *cursor;
        prony_meter_read(meter, &reading);
        prony_meter_average(meter, INT64_MAX, &reading);
        assert_ok(prony_cursor_open(meter, &cursor));
        int frames = 0;
        while (prony_cursor_next(cursor, &reading) == 1)
            require(++frames <= 64);
        prony_cursor_close(cursor);
    }
}

/* A right checksum over wrong numbers leaves only the checks of each offset. */
static void nonsense_with_a_checksum_is_harmless(void **state)
{
    static const uint32_t odd[] = {0, 1, 2, 3, 64, 4096, 0x7fffffff, 0x80000000, 0xfffffffe, ~0U};
    struct section_header *header = (struct section_header *)bytes;
    int opened = 0, refused = 0;
    for (int trial = 0; trial < 4000; trial++) {
        memcpy(bytes, golden, golden_size);
        for (uint64_t changes = 1 + next_random() % 3; changes > 0; changes--)
            memcpy(bytes + 24 + next_random() % 220 * 4, &odd[next_random() % 10], 4);
        if (descriptions_size(header->ring_count, header->meter_count) <= golden_size)
            header->checksum = descriptions_checksum(header);
        plant("app.golden.board", bytes, golden_size);

        struct prony_board *board;
        if (prony_board_open(scratch(), &board) < 0) {
            refused++;
            continue;
        }
        opened++;
        read_everything(board);
        prony_board_close(board);
    }
    assert_true(opened > 100 && refused > 100);
}

static void one_bad_section_costs_only_its_own_meters(void **state)
{
    plant("app.golden.board", golden, golden_size);
    plant("bad.board", golden, 200);
    require(mkfifo(scratch_path("pipe.board"), 0644) == 0);
    struct prony_board *board = open_scratch_board();
    meter_named(board, "app.golden.m0");
    assert_contains(prony_board_problem(board, 0), "bad.board: cut short");
    assert_contains(prony_board_problem(board, 1), "not a regular file");
    assert_null(prony_board_problem(board, 2));
    prony_board_close(board);
}

static void what_others_can_write_is_not_trusted(void **state)
{
    plant("app.golden.board", golden, golden_size);
    chmod(scratch_path("app.golden.board"), 0664);
    expect_refusal(-EPERM, "others can write");
    chmod(scratch_path("app.golden.board"), 0644);
    chmod(scratch(), 01777);
    expect_refusal(-EPERM, "others can write");
}

static void an_application_keeps_to_its_own_names(void **state)
{
    plant("app.gold.board", golden, golden_size);
    expect_refusal(-EPERM, "may not publish app.golden.m0");
}

static void a_strangers_section_is_not_trusted(void **state)
{
    plant("app.golden.board", golden, golden_size);
    if (chown(scratch_path("app.golden.board"), STRANGER, STRANGER) < 0)
        skip("needs root");
    expect_refusal(-EPERM, "its owner");
    require(chown(scratch(), STRANGER, STRANGER) == 0);
    prony_board_close(open_scratch_board());
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(version_1_opens_whole),
        scratch_test(a_meter_of_an_unknown_scope_is_skipped),
        scratch_test(every_cut_is_a_clear_error),
        scratch_test(every_flipped_description_is_a_clear_error),
        scratch_test(nonsense_with_a_checksum_is_harmless),
        scratch_test(one_bad_section_costs_only_its_own_meters),
        scratch_test(what_others_can_write_is_not_trusted),
        scratch_test(an_application_keeps_to_its_own_names),
        scratch_test(a_strangers_section_is_not_trusted),
    };
    umask(022);
    return cmocka_run_group_tests(tests, load_golden, NULL);
}
