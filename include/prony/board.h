/*
 * The board: meters in shared memory, one writer for each section and any number of readers.
 *
 * Errors: a function that returns int gives a negative errno on failure. Except for the reads,
 * prony_last_error() then has a sentence that names the cause. Nothing here prints or exits.
 *
 * Option structs start with their size. Set it to sizeof the struct and zero the fields that you
 * do not use; the program then keeps working with later versions of the library.
 */
#ifndef PRONY_BOARD_H
#define PRONY_BOARD_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Why the calling thread's last call failed. */
const char *prony_last_error(void);

enum prony_kind {
    PRONY_GAUGE,  /* a level */
    PRONY_COUNTER /* a total that starts at 0 and never falls */
};

enum prony_quality {
    PRONY_MEASURED, /* a sensor or a kernel count */
    PRONY_PROBED,   /* a timed experiment */
    PRONY_ESTIMATED /* a model */
};

/* Reading ------------------------------------------------------------------------------------- */

struct prony_board;
struct prony_meter;
struct prony_cursor;

enum prony_flag {
    PRONY_STALE = 1,    /* the writer has ended, or is three periods and 0.1 s overdue */
    PRONY_RESTARTED = 2 /* a cursor's first frame from a new writer, whose counters begin anew */
};

struct prony_reading {
    double value;      /* in the meter's unit; NAN where it is unknown */
    int64_t time_ns;   /* the frame's CLOCK_MONOTONIC time */
    uint64_t sequence; /* the frame's number, from 1 */
    uint64_t flags;    /* of enum prony_flag */
};

/*
 * Opens the board in `directory`. NULL means $PRONY_BOARD, or else the system's board and the
 * user's own, merged. A board with no sections yet opens, and is empty. A section that is damaged,
 * untrusted or unreadable is left out and listed by prony_board_problem(); if that leaves none,
 * the call fails with the first problem.
 */
int prony_board_open(const char *directory, struct prony_board **board);
void prony_board_close(struct prony_board *board);

/*
 * Follows writers that have started, restarted or died. Returns 1 if any had, and 0 if not.
 * Meters and cursors stay valid until the board is closed, and follow their names. No other thread
 * or signal handler may use them during this call; at all other times any number may read.
 */
int prony_board_refresh(struct prony_board *board);

/* These give NULL past the last one. Meters come in natural order of name (cpu2 before cpu10). */
const struct prony_meter *prony_board_meter(const struct prony_board *board, size_t index);
const char *prony_board_problem(const struct prony_board *board, size_t index);

/* Gives NULL where there is no such meter. Find a meter once, and keep it. */
const struct prony_meter *prony_board_find(const struct prony_board *board, const char *name);

const char *prony_meter_name(const struct prony_meter *meter);
const char *prony_meter_unit(const struct prony_meter *meter); /* empty for a plain count */
const char *prony_meter_source(const struct prony_meter *meter);
enum prony_kind prony_meter_kind(const struct prony_meter *meter);
enum prony_quality prony_meter_quality(const struct prony_meter *meter);
int64_t prony_meter_period_ns(const struct prony_meter *meter); /* 0 where there is no rhythm */

/*
 * The reads. They take no lock, make no system call, never wait, and are safe in a signal handler.
 * Both fill `reading`, and return -ENODATA where the value is unknown.
 *
 * prony_meter_read gives the value in the newest frame. prony_meter_average looks back over
 * `span_ns`, or as much of it as the ring holds: a gauge's mean, a ratio from the counters under
 * it, or a counter's rise for each second.
 */
int prony_meter_read(const struct prony_meter *meter, struct prony_reading *reading);
int prony_meter_average(const struct prony_meter *meter, int64_t span_ns,
                        struct prony_reading *reading);

/*
 * The quickest read, for inner loops: the newest value, or NAN where it is unknown or the writer
 * has ended. It does not look at the clock, so it learns of a killed writer only from a refresh.
 */
double prony_meter_value(const struct prony_meter *meter);

/*
 * A cursor copies every frame of the ring that holds `meter`, in order, from the newest one now.
 * Meters of one writer that share a period share a ring, so their values are of one moment.
 * A cursor belongs to one thread at a time.
 */
int prony_cursor_open(const struct prony_meter *meter, struct prony_cursor **cursor);
void prony_cursor_close(struct prony_cursor *cursor);

/*
 * Moves to the next frame and returns 1, with the cursor's own meter in `reading`; or returns 0
 * where there is none yet. A jump in `sequence` counts the frames that a late reader has lost.
 */
int prony_cursor_next(struct prony_cursor *cursor, struct prony_reading *reading);

/* Any meter's value in that frame; NAN where it is unknown or in another ring. */
double prony_cursor_value(const struct prony_cursor *cursor, const struct prony_meter *meter);

/* Writing ------------------------------------------------------------------------------------- */

struct prony_writer;

struct prony_writer_options {
    size_t size;
    const char *directory; /* NULL means $PRONY_BOARD, or else the user's own board */
    int64_t period_ns;     /* how often you will commit; 0 where there is no rhythm */
};

struct prony_meter_options {
    size_t size;
    const char *unit;  /* NULL takes it from the name's ending: _s, _bytes, _j, _pct and so on */
    double resolution; /* a counter is stored as a multiple of this; 0 means 1 */
    enum prony_kind kind;
    enum prony_quality quality;
};

/*
 * Starts the section of the application `name`: up to 23 letters, digits, '_' and '-'. Add its
 * meters, publish it, then set values and commit them as often as you like. `options` may be
 * NULL. A writer belongs to one thread at a time.
 */
int prony_writer_open(const char *name, const struct prony_writer_options *options,
                      struct prony_writer **writer);

/* Adds the meter app.NAME.`meter`, and returns its index. NULL options make a measured gauge. */
int prony_writer_add(struct prony_writer *writer, const char *meter,
                     const struct prony_meter_options *options);

/* Makes the section visible. Fails with -EBUSY while another writer of that name lives. */
int prony_writer_publish(struct prony_writer *writer);

/*
 * Sets a value for the coming frames; NAN means unknown. Counters start at 0 and gauges unknown.
 * A counter takes its total, and refuses to fall with -ERANGE.
 */
int prony_writer_set(struct prony_writer *writer, int index, double value);

/* Shows readers all the values together, as one frame. */
int prony_writer_commit(struct prony_writer *writer);

/* Removes the section. Readers that have it open see its last frame, as stale. */
void prony_writer_close(struct prony_writer *writer);

#ifdef __cplusplus
}
#endif

#endif
