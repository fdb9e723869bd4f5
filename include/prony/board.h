/*
 * The board is a set of meters (named metrics) in shared memory. It is a directory with one file,
 * called a section, for each writer, and it can have any number of readers. A writer publishes its
 * values in timestamped snapshots, called frames, and the recent frames are kept in a ring buffer.
 *
 * Errors: a function that returns int returns a negative errno value on failure. Except after the
 * read functions, prony_last_error() then returns a message that names the cause. No function
 * prints anything or exits.
 *
 * The first field of an option struct is its size. Set it with sizeof, and zero the fields that you
 * do not use. The program then keeps working with later versions of the library.
 */
#ifndef PRONY_BOARD_H
#define PRONY_BOARD_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Returns a message that describes the calling thread's last failed call. */
const char *prony_last_error(void);

enum prony_kind {
    PRONY_GAUGE,  /* an instantaneous value */
    PRONY_COUNTER /* a cumulative total that starts at 0 and never decreases */
};

enum prony_quality {
    PRONY_MEASURED, /* read from a sensor or a kernel counter */
    PRONY_PROBED,   /* measured by timing a short microbenchmark */
    PRONY_ESTIMATED /* computed from a model */
};

/* Reading ------------------------------------------------------------------------------------- */

struct prony_board;
struct prony_meter;
struct prony_cursor;

enum prony_flag {
    PRONY_STALE = 1,    /* the writer has ended, or is late by three periods plus 0.1 s */
    PRONY_RESTARTED = 2 /* a cursor's first frame from a new writer, whose counters restart */
};

struct prony_reading {
    double value;      /* in the meter's unit; NAN if it is unknown */
    int64_t time_ns;   /* the frame's CLOCK_MONOTONIC time */
    uint64_t sequence; /* the frame's sequence number, starting at 1 */
    uint64_t flags;    /* bitwise OR of enum prony_flag values */
};

/*
 * Opens the board in `directory`. If `directory` is NULL, $PRONY_BOARD is used; if that is not set,
 * the system's board and the user's own board are merged. A board that has no sections yet opens
 * successfully and is empty. A section that is damaged, untrusted or unreadable is skipped, and
 * prony_board_problem() reports it. If every section is skipped, the call fails with the first
 * problem.
 */
int prony_board_open(const char *directory, struct prony_board **board);
void prony_board_close(struct prony_board *board);

/*
 * Rescans the board for writers that have started, restarted or died. Returns 1 if there were any,
 * and 0 otherwise. Meters and cursors stay valid until the board is closed: after a refresh, each
 * refers to the current meter of the same name. No other thread or signal handler may use them
 * during this call. At all other times, any number of threads may read concurrently.
 */
int prony_board_refresh(struct prony_board *board);

/*
 * Return the meter or the problem message at `index`, or NULL if `index` is past the end. Meters
 * are sorted by name in natural order (cpu2 before cpu10).
 */
const struct prony_meter *prony_board_meter(const struct prony_board *board, size_t index);
const char *prony_board_problem(const struct prony_board *board, size_t index);

/*
 * Returns the meter with this name, or NULL if there is none. Look a meter up once, and keep the
 * pointer.
 */
const struct prony_meter *prony_board_find(const struct prony_board *board, const char *name);

const char *prony_meter_name(const struct prony_meter *meter);
const char *prony_meter_unit(const struct prony_meter *meter); /* empty for a plain count */
const char *prony_meter_source(const struct prony_meter *meter);
enum prony_kind prony_meter_kind(const struct prony_meter *meter);
enum prony_quality prony_meter_quality(const struct prony_meter *meter);
int64_t prony_meter_period_ns(const struct prony_meter *meter); /* 0 if updates are not periodic */

/*
 * The read functions take no lock, make no system call, never block, and are async-signal-safe.
 * Both fill in `reading`, and return -ENODATA if the value is unknown.
 *
 * prony_meter_read() reads the value in the newest frame.
 *
 * prony_meter_average() averages over the last `span_ns` nanoseconds, or over as much of that time
 * as the ring buffer holds. For a gauge, the result is the mean. For a meter that is a ratio of
 * counters, it is the ratio of their increases. For a counter, it is the rate of increase per
 * second.
 */
int prony_meter_read(const struct prony_meter *meter, struct prony_reading *reading);
int prony_meter_average(const struct prony_meter *meter, int64_t span_ns,
                        struct prony_reading *reading);

/*
 * The fastest read function, intended for inner loops. Returns the newest value, or NAN if the
 * value is unknown or the writer has ended. It does not read the clock, so it detects that a writer
 * was killed only after prony_board_refresh().
 */
double prony_meter_value(const struct prony_meter *meter);

/*
 * A cursor iterates over the frames of the ring buffer that holds `meter`. It copies every frame in
 * order, starting with the newest one at the time of this call. Meters that have the same writer
 * and period share a ring buffer, so their values in one frame are a consistent snapshot. Only one
 * thread at a time may use a cursor.
 */
int prony_cursor_open(const struct prony_meter *meter, struct prony_cursor **cursor);
void prony_cursor_close(struct prony_cursor *cursor);

/*
 * Advances to the next frame, stores the value of the cursor's own meter in `reading`, and returns
 * 1. Returns 0 if there is no new frame yet. A gap in `sequence` is the number of frames that were
 * overwritten before a slow reader could copy them.
 */
int prony_cursor_next(struct prony_cursor *cursor, struct prony_reading *reading);

/*
 * Returns the value of any meter in the cursor's current frame, or NAN if the value is unknown or
 * the meter is in another ring buffer.
 */
double prony_cursor_value(const struct prony_cursor *cursor, const struct prony_meter *meter);

/* Writing ------------------------------------------------------------------------------------- */

struct prony_writer;

struct prony_writer_options {
    size_t size;
    const char *directory; /* NULL means $PRONY_BOARD if set, else the user's own board */
    int64_t period_ns;     /* time between commits; 0 if updates are not periodic */
};

struct prony_meter_options {
    size_t size;
    const char *unit;  /* NULL infers it from the name's suffix: _s, _bytes, _j, _pct, ... */
    double resolution; /* a counter is stored as a multiple of this; 0 means 1 */
    enum prony_kind kind;
    enum prony_quality quality;
};

/*
 * Creates a writer for the section of the application `name`, which consists of up to 23 letters,
 * digits, '_' and '-'. Add the meters, publish the section, and then set and commit values as often
 * as needed. `options` may be NULL. Only one thread at a time may use a writer.
 */
int prony_writer_open(const char *name, const struct prony_writer_options *options,
                      struct prony_writer **writer);

/*
 * Adds the meter app.NAME.`meter`, and returns its index. If `options` is NULL, the meter is a
 * gauge of quality PRONY_MEASURED.
 */
int prony_writer_add(struct prony_writer *writer, const char *meter,
                     const struct prony_meter_options *options);

/*
 * Makes the section visible to readers. Fails with -EBUSY if another writer with the same name is
 * running.
 */
int prony_writer_publish(struct prony_writer *writer);

/*
 * Sets a meter's value for the following frames; NAN means unknown. Counters are initially 0, and
 * gauges are initially unknown. For a counter, pass the cumulative total; the call fails with
 * -ERANGE if the total would decrease.
 */
int prony_writer_set(struct prony_writer *writer, int index, double value);

/* Publishes all the values atomically, as one frame. */
int prony_writer_commit(struct prony_writer *writer);

/* Removes the section. Readers that have it open still see its last frame, marked as stale. */
void prony_writer_close(struct prony_writer *writer);

#ifdef __cplusplus
}
#endif

#endif
