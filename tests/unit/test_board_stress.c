/* Readers beside a writer at full speed, and after its sudden death. */
#include "support/boards.h"
#include "support/check.h"

#include "base/clock.h"
#include "board/cursor.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { METERS = 6 };

/* The longest period has the smallest ring, which the writer laps every few microseconds. */
#define SMALL_RING (3600 * SECOND)

/* Every word of frame N follows from N. */
static pid_t start_writer(int meters)
{
    int ready[2];
    char byte;
    require(pipe(ready) == 0);
    pid_t pid = fork();
    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        struct prony_writer *writer = publish("w", meters, PRONY_COUNTER, SMALL_RING);
        commit_multiples(writer, meters, 1);
        write(ready[1], "", 1);
        for (uint64_t frame = 2;; frame++)
            commit_multiples(writer, meters, (double)frame);
    }
    close(ready[1]);
    require(read(ready[0], &byte, 1) == 1);
    close(ready[0]);
    return pid;
}

static void end_writer(pid_t pid)
{
    kill(pid, SIGKILL);
    waitpid(pid, NULL, 0);
}

static bool is_whole(const struct prony_cursor *cursor, uint64_t sequence)
{
    for (size_t i = 0; i < cursor->meter->ring.columns; i++)
        if (cursor->words[i] != (i + 1) * sequence)
            return false;
    return true;
}

/* Whole frames, starting from the far end of the ring: that is where the writer is at work. */
static uint64_t count_torn(const struct prony_board *board, uint64_t reads, uint64_t *lost_races)
{
    const struct prony_meter *last = prony_board_meter(board, METERS - 1);
    const struct ring *ring = &last->ring;
    uint64_t torn = 0, words[METERS];
    struct prony_reading reading;
    int64_t time_ns;

    for (uint64_t done = 0, turn = 0, newest = 0; done < reads; turn++) {
        if (turn % ring->mask == 0 && prony_meter_read(last, &reading) == 0) {
            torn += reading.value != (double)(METERS * reading.sequence);
            newest = reading.sequence;
        }
        uint64_t sequence = ring_oldest(ring, newest) + turn % ring->mask;
        if (!ring_read(ring, sequence, 0, METERS, &time_ns, words)) {
            ++*lost_races;
            continue;
        }
        for (size_t i = 0; i < METERS; i++)
            torn += words[i] != (i + 1) * sequence;
        done++;
    }
    return torn;
}

static void no_frame_is_torn_across_processes(void **state)
{
    uint64_t reads = under_sanitizer() ? 1000000 : 100000000, lost_races = 0;
    pid_t writer = start_writer(METERS);
    struct prony_board *board = open_scratch_board();
    uint64_t torn = count_torn(board, reads, &lost_races);
    end_writer(writer);
    prony_board_close(board);
    printf("%llu whole frames read, %llu refused\n", (unsigned long long)reads,
           (unsigned long long)lost_races);
    assert_int_equal(torn, 0);
    assert_true(lost_races > 0 || under_sanitizer());
}

static void *write_frames(void *writer)
{
    for (int frame = 1; frame <= 200000; frame++)
        commit_multiples(writer, METERS, frame);
    return NULL;
}

static void a_cursor_is_whole_and_in_order_beside_a_thread(void **state)
{
    struct prony_writer *writer = publish("w", METERS, PRONY_COUNTER, SMALL_RING);
    struct prony_board *board = open_scratch_board();
    struct prony_cursor *cursor;
    struct prony_reading frame = {0};
    pthread_t thread;
    assert_ok(prony_cursor_open(prony_board_meter(board, 0), &cursor));
    pthread_create(&thread, NULL, write_frames, writer);

    bool sound = true;
    for (uint64_t before = 0; before < 200000; before = frame.sequence)
        if (prony_cursor_next(cursor, &frame) == 1)
            sound &= frame.sequence > before && is_whole(cursor, frame.sequence);
    pthread_join(thread, NULL);
    assert_true(sound);
    prony_cursor_close(cursor);
    prony_board_close(board);
    prony_writer_close(writer);
}

static void a_killed_writer_leaves_a_whole_stale_frame(void **state)
{
    int kills = under_sanitizer() ? 100 : 1000, mid_write = 0;
    for (int i = 0; i < kills; i++) {
        pid_t writer = start_writer(64);
        struct prony_board *board = open_scratch_board();
        sleep_until(monotonic_ns() + (int64_t)(next_random() % 500) * MICROSECOND);
        end_writer(writer);

        const struct prony_meter *meter = prony_board_meter(board, 0);
        struct prony_reading reading;
        struct prony_cursor *cursor;
        assert_int_equal(prony_board_refresh(board), 1);
        assert_ok(prony_meter_read(meter, &reading));
        assert_int_equal(reading.flags, PRONY_STALE);
        assert_ok(prony_cursor_open(meter, &cursor));
        assert_int_equal(prony_cursor_next(cursor, &reading), 1);
        assert_true(is_whole(cursor, reading.sequence) && reading.flags == PRONY_STALE);

        mid_write += reading.sequence > meter->ring.mask &&
                     ring_frame(&meter->ring, reading.sequence + 1)[FRAME_SEQUENCE] == 0;
        prony_cursor_close(cursor);
        prony_board_close(board);
    }
    printf("%d kills, %d of them in the middle of a frame\n", kills, mid_write);
    assert_true(mid_write > 0 || under_sanitizer());
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(no_frame_is_torn_across_processes),
        scratch_test(a_cursor_is_whole_and_in_order_beside_a_thread),
        scratch_test(a_killed_writer_leaves_a_whole_stale_frame),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
