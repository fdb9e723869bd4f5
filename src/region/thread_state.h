/* Each thread's tree of regions, and the lock-free steps that enter and leave one. */
#pragma once

#include "base/clock.h"
#include "machine/counters.h"

#include <stdatomic.h>
#include <string.h>

enum { MAX_REGIONS = 4096, MAX_REGION_DEPTH = 64, MAX_REGION_NAME = 100, MAX_REGION_EVENTS = 8 };

enum channel { ENERGY, CLOCK, TEMPERATURE, CONTENTION, CHANNELS };

/* One thread's totals for one region. Only that thread writes the atomic fields. */
struct thread_region {
    _Atomic int64_t stopwatch; /* see below */
    _Atomic uint64_t calls;
    struct thread_region *parent, *next_in_bucket;
    uint32_t hash, depth;
    uint64_t reentries;

    _Atomic uint64_t counts[MAX_REGION_EVENTS];
    uint64_t counts_at_entry[MAX_REGION_EVENTS];

    struct region_stats *region;
    struct thread_region *next_in_region, *next_in_thread;
    int64_t attributed_ns[CHANNELS];
    char name[MAX_REGION_NAME + 1];
};

enum { BUCKETS = 256 };

/* When a thread exits, the next new thread reuses its state and adds to the same totals. */
struct thread_state {
    struct thread_region *innermost; /* &root outside all regions */
    uint64_t failed_begins;          /* failed begin calls whose end calls are still to come */
    struct counters *counters;
    size_t event_count;
    uint64_t counts[MAX_REGION_EVENTS];
    struct thread_region *buckets[BUCKETS];
    struct thread_region root; /* timed while any region is open; heads the thread's list */

    struct thread_state *next;
    bool detached;
    clockid_t cpu_clock;
    int64_t cpu_offset_ns; /* plus cpu_clock, if attached, gives the unattributed CPU time */
    int64_t covered_ns;    /* time in regions, during the energy interval being attributed */
    double weight;
};

/* A stopwatch is one word, so that other threads read it atomically. Stopped, it holds 2 * elapsed;
 * running, 2 * (elapsed - start time) + 1. */
static inline void stopwatch_start(struct thread_region *node, int64_t now_ns)
{
    int64_t word = atomic_load_explicit(&node->stopwatch, memory_order_relaxed);
    atomic_store_explicit(&node->stopwatch, word - 2 * now_ns + 1, memory_order_relaxed);
}

static inline void stopwatch_stop(struct thread_region *node, int64_t now_ns)
{
    int64_t word = atomic_load_explicit(&node->stopwatch, memory_order_relaxed);
    atomic_store_explicit(&node->stopwatch, word + 2 * now_ns - 1, memory_order_relaxed);
}

static inline int64_t stopwatch_ns(const struct thread_region *node, int64_t now_ns)
{
    int64_t word = atomic_load_explicit(&node->stopwatch, memory_order_relaxed);
    return word % 2 ? (word - 1) / 2 + now_ns : word / 2;
}

/* Only the owning thread writes, so this needs no atomic read-modify-write. */
static inline void owner_add(_Atomic uint64_t *total, uint64_t amount)
{
    atomic_store_explicit(total, atomic_load_explicit(total, memory_order_relaxed) + amount,
                          memory_order_relaxed);
}

static inline void thread_read_counters(struct thread_state *thread)
{
    const struct count *counts = counters_read(thread->counters);
    for (size_t i = 0; i < thread->event_count; i++)
        thread->counts[i] += counts[i].rise;
}

/* Reading counters is a cancellation point, so it is done while the stopwatch is stopped. */
static inline void thread_enter(struct thread_state *thread, struct thread_region *node)
{
    if (thread->counters) {
        thread_read_counters(thread);
        memcpy(node->counts_at_entry, thread->counts, sizeof thread->counts);
    }
    owner_add(&node->calls, 1);
    thread->innermost = node;
    int64_t now_ns = monotonic_ns();
    stopwatch_start(node, now_ns);
    if (node->depth == 1)
        stopwatch_start(&thread->root, now_ns);
}

static inline void thread_leave(struct thread_state *thread)
{
    struct thread_region *node = thread->innermost;
    int64_t now_ns = monotonic_ns();
    stopwatch_stop(node, now_ns);
    if (node->depth == 1)
        stopwatch_stop(&thread->root, now_ns);
    node->reentries = 0;
    thread->innermost = node->parent;
    if (thread->counters) {
        thread_read_counters(thread);
        for (size_t i = 0; i < thread->event_count; i++)
            owner_add(&node->counts[i], thread->counts[i] - node->counts_at_entry[i]);
    }
}
