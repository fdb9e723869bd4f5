/* One ring buffer's frames in order, for a reader that must miss none. A stream maps its section
 * for itself, so that a writer's last frames can be read after the board has closed it. */
#pragma once

#include "client/accumulator.h"

/* The ticks to which a ring that is faster than `interval_ns` is downsampled. */
struct tick_grid {
    int64_t origin_ns;
    int64_t interval_ns; /* 0 for every frame */
};

struct frame_stream {
    uint64_t generation; /* with the ring's offset, identifies it */
    struct meter_record *records;
    struct ring ring;
    int64_t period_ns;        /* the ring's */
    int64_t output_period_ns; /* after downsampling */
    uint64_t lost;            /* frames that were overwritten before they were read */

    /* The next output frame, set by stream_peek(). Set it to NULL to consume it. */
    const uint64_t *head;
    int64_t head_ns;  /* aligned to a tick, for merging */
    int64_t exact_ns; /* its own time */
    bool saw_start;   /* it began with the writer's first frame */

    void *mapping;
    size_t mapping_size;
    uint64_t next, newest, last; /* sequences: to read; known to exist; to stop after */
    int64_t earliest_ns;
    uint64_t *frame;
    int64_t frame_ns;
    bool has_frame;
    struct tick_grid grid;
    struct accumulator accumulator;
    uint64_t *downsampled; /* the last downsampled frame */
    int64_t tick_ns; /* of the frames in the accumulator, or else of the last that was given */
};

/* For the ring that holds `meter`, from about `start_ns` on. */
int stream_open(struct frame_stream *stream, const struct prony_meter *meter, struct tick_grid grid,
                int64_t start_ns);
void stream_close(struct frame_stream *stream);

bool stream_covers(const struct frame_stream *stream, const struct prony_meter *meter);

/* Whether it has a head. Frames up to `complete_ns` are taken to have arrived. */
bool stream_peek(struct frame_stream *stream, int64_t complete_ns);

/* It will give the frames that the ring has now, and no later ones. */
void stream_retire(struct frame_stream *stream);
bool stream_is_retired(const struct frame_stream *stream);
bool stream_is_exhausted(const struct frame_stream *stream);

/* Whether its head is the frame that our own sampler took as it stopped. */
bool stream_is_closing(const struct frame_stream *stream);

/* Whether so much of the ring is unread that the writer may soon overrun the reader. */
bool stream_is_backlogged(const struct frame_stream *stream);
