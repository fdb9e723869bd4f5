/* One ring's frames, boiled down to a value for each column over back-to-back stretches of time. */
#pragma once

#include "board/meter.h"

struct window_column {
    double value;      /* over the last whole stretch; NAN where it is unknown */
    double sum, count; /* of a gauge, in the stretch that is open */
};

struct window {
    const struct prony_meter *meter; /* any one of the ring's */
    const struct ring_data *data;    /* with `generation`, names the ring */
    uint64_t generation;
    struct window_column *columns;
    bool stale, has_values;

    uint64_t next;                 /* the sequence to read */
    uint64_t *edge, *last, *spare; /* the stretch's first frame, and its latest */
    int64_t edge_ns, last_ns;      /* 0 before the first frame */
    int64_t closed_at_ns;
};

struct window *window_open(const struct prony_meter *meter);
void window_close(struct window *window);

bool window_covers(const struct window *window, const struct prony_meter *meter);

/* Takes in the new frames, and ends the stretch if it has lasted `grain_ns`. All columns then
 * change together, from the same two frames: a counter to its total, a ratio or a gauge to its
 * mean. So nothing that happened within a stretch can be worked out from the values.
 * True if they, or `stale`, have changed. */
bool window_advance(struct window *window, int64_t grain_ns);
