/* A ring buffer with one writer and any number of lock-free readers. Each frame is a seqlock: its
 * sequence number is 0 while it is being written, and a reader checks it before and after copying.
 * The writer never modifies the newest frame, so a crash leaves that frame intact. */
#pragma once

#include "board/format.h"

#include <stdbool.h>

struct ring {
    struct ring_data *data;
    size_t offset;  /* of the data in the section; with its generation, identifies the ring */
    uint64_t mask;  /* capacity - 1 */
    size_t columns; /* meters in a frame */
    uint64_t time_shift_ns; /* from the writer's monotonic clock to the reader's, modulo 2^64 */
};

static inline struct ring ring_at(void *section, const struct ring_record *record)
{
    return (struct ring){
        .data = (struct ring_data *)((char *)section + record->offset),
        .offset = record->offset,
        .mask = record->capacity - 1,
        .columns = record->meter_count,
    };
}

static inline _Atomic uint64_t *ring_frame(const struct ring *ring, uint64_t sequence)
{
    return ring->data->words + (sequence & ring->mask) * (FRAME_VALUES + ring->columns);
}

static inline uint64_t ring_newest(const struct ring *ring)
{
    /* Acquire: the frame that this names is read after it. */
    return atomic_load_explicit(&ring->data->newest, memory_order_acquire);
}

/* The oldest frame that the writer's next one will not overwrite. */
static inline uint64_t ring_oldest(const struct ring *ring, uint64_t newest)
{
    return newest >= ring->mask ? newest - ring->mask + 1 : 1;
}

static inline void ring_write(const struct ring *ring, int64_t time_ns, const uint64_t *words)
{
    uint64_t sequence = atomic_load_explicit(&ring->data->newest, memory_order_relaxed) + 1;
    _Atomic uint64_t *frame = ring_frame(ring, sequence);

    atomic_store_explicit(&frame[FRAME_SEQUENCE], 0, memory_order_relaxed);
    /* A reader that sees any new word also sees the cleared sequence number. */
    atomic_thread_fence(memory_order_release);
    atomic_store_explicit(&frame[FRAME_TIME], (uint64_t)time_ns, memory_order_relaxed);
    for (size_t i = 0; i < ring->columns; i++)
        atomic_store_explicit(&frame[FRAME_VALUES + i], words[i], memory_order_relaxed);

    /* Release: the words are stored before either sequence number. */
    atomic_store_explicit(&frame[FRAME_SEQUENCE], sequence, memory_order_release);
    atomic_store_explicit(&ring->data->newest, sequence, memory_order_release);
}

/* Copies `count` words from column `first` of a frame. False if it is missing or was overwritten.
 */
static inline bool ring_read(const struct ring *ring, uint64_t sequence, size_t first, size_t count,
                             int64_t *time_ns, uint64_t *words)
{
    _Atomic uint64_t *frame = ring_frame(ring, sequence);

    /* Acquire: the words are read after the sequence number. */
    if (!sequence || atomic_load_explicit(&frame[FRAME_SEQUENCE], memory_order_acquire) != sequence)
        return false;
    *time_ns = (int64_t)(atomic_load_explicit(&frame[FRAME_TIME], memory_order_relaxed) +
                         ring->time_shift_ns);
    for (size_t i = 0; i < count; i++)
        words[i] = atomic_load_explicit(&frame[FRAME_VALUES + first + i], memory_order_relaxed);

    /* The words are read before the number is checked again. */
    atomic_thread_fence(memory_order_acquire);
    return *time_ns >= 0 &&
           atomic_load_explicit(&frame[FRAME_SEQUENCE], memory_order_relaxed) == sequence;
}

/* A frame's time; 0 if the ring does not hold it. */
static inline int64_t ring_time_of(const struct ring *ring, uint64_t sequence)
{
    int64_t time_ns;
    return ring_read(ring, sequence, 0, 0, &time_ns, NULL) ? time_ns : 0;
}

/* The last frame of `time_ns` or earlier; one before the oldest if they are all later. */
static inline uint64_t ring_search(const struct ring *ring, int64_t time_ns)
{
    uint64_t high = ring_newest(ring), low = ring_oldest(ring, high) - 1;
    while (low < high) {
        /* A frame that is overwritten meanwhile has time 0, and was indeed among the oldest. */
        uint64_t middle = high - (high - low) / 2;
        if (ring_time_of(ring, middle) <= time_ns)
            low = middle;
        else
            high = middle - 1;
    }
    return low;
}
