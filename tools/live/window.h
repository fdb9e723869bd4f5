/* Downsamples one ring to a value for each column, over back-to-back windows of time. */
#pragma once

#include "client/accumulator.h"

struct window {
    const struct prony_meter *meter; /* any one of the ring's */
    const struct ring_data *data;    /* with `generation`, names the ring */
    uint64_t generation;
    double *values; /* by column, over the last whole window; NAN where it is unknown */
    bool stale, has_values;

    struct accumulator accumulator;
    uint64_t next;    /* the sequence to read */
    uint64_t *frame;  /* room to copy it */
    int64_t start_ns; /* of the window that is open; 0 before the first frame */
    int64_t closed_at_ns;
};

struct window *window_open(const struct prony_meter *meter);
void window_close(struct window *window);

bool window_covers(const struct window *window, const struct prony_meter *meter);

/* Takes in the new frames, and ends the window if it has lasted `length_ns`. All columns then
 * change together, from the same two frames: a counter to its total, a ratio or a gauge to its
 * mean. So nothing that happened within a window can be worked out from the values.
 * True if they, or `stale`, have changed. */
bool window_advance(struct window *window, int64_t length_ns);
