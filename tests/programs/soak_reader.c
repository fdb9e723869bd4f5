/* soak_reader PAUSE_MS: reads a daemon's board for ever, and exits with 1 at a torn frame or a
 * falling counter. The daemon needs -e cpu-clock: the system's count must be the sum of the CPUs',
 * and all of them move in every frame. Each second it prints how many frames it has checked.
 * With a pause of 0 it reads too slowly, and so is always at the frame that is overwritten next. */
#include <prony/board.h>

#include "base/clock.h"

#include <fnmatch.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define TOTAL "system.cpu_clock_ns"

static struct counter {
    const struct prony_meter *meter;
    double in_frame, newest;
    int is_part;
} * counters;
static size_t count;

static void require(int condition, const char *fault, const char *name, double got, double other)
{
    if (!condition) {
        fprintf(stderr, "%s: %s: %.17g against %.17g\n", fault, name, got, other);
        exit(EXIT_FAILURE);
    }
}

static void find_counters(const struct prony_board *board)
{
    const struct prony_meter *meter;
    for (size_t i = 0; (meter = prony_board_meter(board, i)); i++) {
        if (prony_meter_kind(meter) != PRONY_COUNTER)
            continue;
        struct counter *more = realloc(counters, (count + 1) * sizeof *counters);
        if (!(counters = more))
            abort();
        counters[count++] = (struct counter){
            meter, .is_part = fnmatch("cpu*.cpu_clock_ns", prony_meter_name(meter), 0) == 0};
    }
}

static void check_rise(const struct counter *counter, double value, double *last)
{
    require(!(value < *last), "a counter fell", prony_meter_name(counter->meter), value, *last);
    *last = isnan(value) ? *last : value;
}

static void check_frame(const struct prony_cursor *cursor, const struct prony_reading *frame)
{
    static int64_t last_ns;
    require(frame->time_ns > last_ns, "time fell", TOTAL, (double)frame->time_ns, (double)last_ns);
    last_ns = frame->time_ns;

    double sum = 0;
    for (struct counter *counter = counters; counter < counters + count; counter++) {
        double value = prony_cursor_value(cursor, counter->meter);
        if (frame->flags & PRONY_RESTARTED)
            counter->in_frame = 0;
        check_rise(counter, value, &counter->in_frame);
        sum += counter->is_part ? value : 0;
    }
    require(sum == frame->value, "a torn frame", TOTAL, frame->value, sum);
}

static void check_newest(int has_changed)
{
    for (struct counter *counter = counters; counter < counters + count; counter++) {
        if (has_changed)
            counter->newest = 0;
        check_rise(counter, prony_meter_value(counter->meter), &counter->newest);
    }
}

int main(int argc, char **argv)
{
    struct prony_board *board;
    struct prony_cursor *cursor;
    while (prony_board_open(NULL, &board) < 0)
        usleep(50000);
    while (!prony_board_find(board, TOTAL)) {
        usleep(50000);
        prony_board_refresh(board);
    }
    find_counters(board);
    if (prony_cursor_open(prony_board_find(board, TOTAL), &cursor) < 0)
        abort();

    long frames = 0, pause_ms = strtol(argv[1], NULL, 10);
    for (int64_t due_ns = 0;; usleep(1000 * (pause_ms ? (unsigned)pause_ms : 2))) {
        struct prony_reading frame;
        for (int more = 1; more && prony_cursor_next(cursor, &frame) > 0; more = pause_ms > 0) {
            check_frame(cursor, &frame);
            frames++;
        }
        int is_due = monotonic_ns() >= due_ns;
        check_newest(is_due && prony_board_refresh(board) != 0);
        if (is_due) {
            dprintf(STDOUT_FILENO, "%ld\n", frames);
            frames = 0;
            due_ns = monotonic_ns() + SECOND;
        }
    }
}
