/* Sources that are sampled together: one thread, one period and one ring. */
#pragma once

#include "board/ring.h"
#include "source/source.h"

#include <pthread.h>

struct open_source {
    struct source_context context; /* first, so that a slot's context can be cast to this */
    void *state;
    struct source_group *group; /* NULL where nothing needs it */
};

struct source_group {
    int64_t period_ns;
    bool is_slow;
    struct open_source **sources;
    size_t source_count;
    struct slot **slots; /* by column; each comes after its inputs */
    size_t slot_count;
    uint64_t *words;
    const struct ring *ring;
    struct probe_scheduler *probes; /* NULL unless its sources are probes */
    void (*after_frame)(void *context);
    void *after_frame_argument;
    pthread_mutex_t lock; /* held while a frame is taken */

    int64_t origin_ns;
    _Atomic uint32_t stopping; /* a futex */
    pthread_t thread;
    bool running;
};

/* Once it has all its sources. Close it in any case. */
int source_group_open(struct source_group *group);
void source_group_close(struct source_group *group);

/* Takes one frame, on the calling thread. */
void source_group_sample(struct source_group *group, enum edge edge);

/* The thread samples at origin_ns plus each whole period. */
int source_group_start(struct source_group *group, int64_t origin_ns);
void source_group_request_stop(struct source_group *group);
void source_group_join(struct source_group *group);
