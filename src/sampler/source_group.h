/* Sources that are sampled together: one thread, one period and one ring. */
#pragma once

#include "board/ring.h"
#include "source/source.h"

#include <pthread.h>

struct open_source {
    struct feed feed; /* first, so that a slot's feed leads here */
    void *state;
    struct lane *lane; /* NULL where nothing needs it */
};

struct lane {
    int64_t period_ns;
    bool is_slow;
    struct open_source **sources;
    size_t source_count;
    struct slot **slots; /* by column; each comes after those that it is made from */
    size_t slot_count;
    uint64_t *words;
    const struct ring *ring;
    void (*after_frame)(void *context);
    void *context;
    pthread_mutex_t lock; /* held while a frame is taken */

    int64_t origin_ns;
    _Atomic uint32_t stopping; /* a futex */
    pthread_t thread;
    bool running;
};

/* Takes one frame, on the calling thread. */
void lane_sample(struct lane *lane, enum edge edge);

/* The thread samples at origin_ns plus each whole period. */
int lane_start(struct lane *lane, int64_t origin_ns);
void lane_ask_to_stop(struct lane *lane);
void lane_join(struct lane *lane);
