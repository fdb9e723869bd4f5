/* What each meter of a board did over a stretch of frames, however long. */
#pragma once

#include "base/statistics.h"
#include "board/cursor.h"

struct span_meter {
    const struct prony_meter *meter;
    size_t gaps; /* frames in which it was unknown, after it had risen or had a level */
    bool known;  /* in the last frame */

    /* Of a gauge's values. The steady ones leave out any that lasted a single frame. */
    struct running_stats values, steady;
    double recent[3];

    bool started;
    struct ratio_point first, last; /* a counter is its own numerator */
};

struct span_ring {
    struct prony_cursor *cursor;
    size_t first, count; /* its meters, within the span's */
};

struct span {
    struct span_meter *meters; /* ring by ring */
    size_t count;
    struct span_ring *rings;
    size_t ring_count;
};

/* Starts at each ring's oldest frame. The board must not be refreshed while the span is open. */
int span_open(struct span *span, const struct prony_board *board);
void span_close(struct span *span);

/* Takes in the new frames. Call it at least once a second, or the rings' extremes are lost. */
void span_drain(struct span *span);

const struct span_meter *span_find(const struct span *span, const char *name);

/* A counter's rise, a ratio over the whole span, or a gauge's mean. NAN where it is unknown. */
double span_value(const struct span_meter *entry);
