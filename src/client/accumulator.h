/* Aggregates frames over a window of time, in constant memory. This is how every reader
 * downsamples.
 *
 * A counter gives its rise, and a ratio comes from the counters under it, both between the first
 * and last frames in which they are known. Any other gauge gives the mean of its known values. */
#pragma once

#include "board/cursor.h"
#include "client/time_weighting.h"

/* One meter over the window. */
struct meter_summary {
    const struct meter_record *record;
    const struct meter_record *ring_records;
    bool known;       /* in the last frame; of a ratio, the counters under it */
    bool known_first; /* the same, in the frame that starts the window */
    bool has_points;
    uint32_t gaps; /* frames in which it was unknown, after it had risen or had a value */
    struct ratio_point first, last; /* a counter is its own numerator, over time */

    /* Of a gauge's values. The steady range leaves out any that lasted a single frame. */
    uint64_t count;
    double sum, max, steady_min, steady_max;
    double recent[3]; /* the newest first */
    struct weighted_mean by_time;
};

/* These give NAN where it is unknown, or `summary` is NULL. */

/* A counter's rise, a ratio over the window, or a gauge's mean. */
double summary_value(const struct meter_summary *summary);

/* The same, but a gauge's frames are weighted by time, as they must be where they are uneven. */
double summary_over_time(const struct meter_summary *summary);

/* A counter's total or a gauge's value, in the last frame. */
double summary_latest(const struct meter_summary *summary);

/* The time between a counter's first and last known frames. */
double summary_seconds(const struct meter_summary *summary);

/* For a window that others see as one frame: a counter's total, or else summary_value(). A rate
 * must span the whole window, so that nothing of a shorter time can be worked out from it. */
double summary_downsampled(const struct meter_summary *summary);

/* The frames of one ring ---------------------------------------------------------------------- */

struct accumulator {
    struct meter_summary *columns;
    size_t count;
    size_t frames;   /* added since the window began */
    int64_t time_ns; /* of the newest */
};

/* `records` are those of the whole ring, and must outlive the accumulator. */
int accumulator_open(struct accumulator *accumulator, const struct meter_record *records,
                     size_t count);
void accumulator_close(struct accumulator *accumulator);

void accumulator_add(struct accumulator *accumulator, const uint64_t *words, int64_t time_ns);

/* Begins the next window, whose counters start from the last frame. */
void accumulator_restart(struct accumulator *accumulator);

/* Writes the window as one frame, of summary_downsampled() values, and restarts. */
void accumulator_take_frame(struct accumulator *accumulator, uint64_t *words);

/* The frames of every ring of a board --------------------------------------------------------- */

struct ring_reading {
    struct prony_cursor *cursor;
    struct accumulator accumulator;
};

struct board_accumulator {
    const struct prony_board *board;
    struct ring_reading *rings;
    size_t ring_count;
};

/* Starts at each ring's oldest frame. The board must not be refreshed while this is open. A zeroed
 * one may be used, and has no meters. */
int board_accumulator_open(struct board_accumulator *accumulator, const struct prony_board *board);
void board_accumulator_close(struct board_accumulator *accumulator);

/* Adds the new frames. Call it at least once a second, or the rings will overwrite some. */
void board_accumulator_update(struct board_accumulator *accumulator);
void board_accumulator_restart(struct board_accumulator *accumulator);

/* NULL where there is no such meter. */
const struct meter_summary *board_accumulator_find(const struct board_accumulator *accumulator,
                                                   const char *name);
