/* The program's tree of regions, and each thread's stopwatches for them. */
#pragma once

#include "base/clock.h"
#include "machine/counters.h"
#include "region/report.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <sys/types.h>

enum channel { ENERGY, CLOCK, TEMPERATURE, CONTENTION, GPU_ENERGY, CHANNELS };

struct region_usage {
    int64_t wall_ns;  /* while at least one thread was in the region */
    int64_t share_ns; /* its part of that, where other regions were open beside it */
    int64_t cpu_ns;   /* with its nested regions, and the threads and processes that it counts */
};

static inline void usage_add(struct region_usage *total, struct region_usage usage)
{
    total->wall_ns += usage.wall_ns;
    total->share_ns += usage.share_ns;
    total->cpu_ns += usage.cpu_ns;
}

struct channel_total {
    double amount;   /* joules, peak temperature, or a gauge's integral over nanoseconds */
    int64_t time_ns; /* the time that it covers; 0 while nothing is known */
};

/* What a region did in the interval that is being closed. */
struct region_interval {
    struct region_usage usage;
    int64_t team_cpu_ns; /* of nested regions that other threads began */
    int64_t extent_ns;   /* its wall time, or that of a nested region that has outlived it */
    int64_t nested_ns;   /* the sum of the extents of its children */
    bool is_open;        /* at the end */
};

/* One path, for all threads. The first group of fields is set once, and read without the lock. */
struct region_stats {
    char name[MAX_REGION_NAME + 1];
    struct region_stats *parent;
    uint32_t hash, depth;
    size_t index;
    _Atomic bool is_in_team; /* a thread other than the main one has begun it */

    struct region_stats *next_in_bucket;
    struct thread_region *per_thread;
    struct region_interval interval;
    bool was_open, is_inherited; /* at the end of the last interval; when the process was forked */
    int64_t first_ns, last_ns;   /* when it was first and last open */

    struct region_usage usage,
        attributed[CHANNELS]; /* so far; and at each channel's last reading */
    struct channel_total totals[CHANNELS];
    int64_t unmetered_ns; /* wall time for which no energy will ever be read */
};

/* A stopwatch is one word, so that other threads read it atomically. Stopped, it holds 2 * elapsed;
 * running, 2 * (elapsed - start time) + 1. */
struct stopwatch {
    _Atomic int64_t word;
    int64_t taken_ns; /* the part that is in closed intervals; guarded by the accounting lock */
};

/* One thread's totals for one region. Only that thread writes the atomic fields. */
struct thread_region {
    struct stopwatch wall, cpu;
    _Atomic uint64_t calls;
    struct region_stats *region;
    struct thread_region *parent, *next_in_bucket;
    uint32_t hash;
    uint64_t reentries;

    _Atomic uint64_t counts[MAX_REGION_EVENTS];
    uint64_t counts_at_entry[MAX_REGION_EVENTS];

    struct thread_state *thread;
    struct thread_region *next_in_region, *next_in_thread;
};

enum { BUCKETS = 256 };

/* It outlives its thread, whose figures it holds. */
struct thread_state {
    struct thread_region *innermost; /* &root outside all regions */
    uint64_t failed_begins;          /* failed begin calls whose end calls are still to come */
    bool is_main;

    int64_t cpu_read_at_ns; /* when an edge last read the thread's CPU clock */
    int64_t off_cpu_ns;     /* the monotonic clock less the CPU clock, at that time */
    int64_t edge_cpu_ns;    /* the CPU clock at the last edge */

    struct counters *counters;
    size_t event_count;
    uint64_t counts[MAX_REGION_EVENTS];
    struct thread_region *buckets[BUCKETS];
    struct thread_region root; /* timed while any region is open; heads the thread's list */

    struct thread_state *next;
    struct thread_label label;
    bool detached;
    clockid_t cpu_clock;
    int64_t cpu_ns, taken_cpu_ns; /* that clock's last reading, and the part in closed intervals */
    int64_t covered_ns;           /* time in regions, during the interval that is being closed */
};

static inline void stopwatch_start(struct stopwatch *stopwatch, int64_t now_ns)
{
    int64_t word = atomic_load_explicit(&stopwatch->word, memory_order_relaxed);
    atomic_store_explicit(&stopwatch->word, word - 2 * now_ns + 1, memory_order_relaxed);
}

static inline void stopwatch_stop(struct stopwatch *stopwatch, int64_t now_ns)
{
    int64_t word = atomic_load_explicit(&stopwatch->word, memory_order_relaxed);
    atomic_store_explicit(&stopwatch->word, word + 2 * now_ns - 1, memory_order_relaxed);
}

static inline bool stopwatch_is_running(const struct stopwatch *stopwatch)
{
    return atomic_load_explicit(&stopwatch->word, memory_order_relaxed) % 2 != 0;
}

static inline int64_t stopwatch_ns(const struct stopwatch *stopwatch, int64_t now_ns)
{
    int64_t word = atomic_load_explicit(&stopwatch->word, memory_order_relaxed);
    return word % 2 ? (word - 1) / 2 + now_ns : word / 2;
}

/* Whether it has only stayed open since a fork, so that the parent process counts it too. */
static inline bool region_is_inherited(const struct region_stats *region)
{
    uint64_t calls = 0;
    for (const struct thread_region *node = region->per_thread; region->is_inherited && node;
         node = node->next_in_region)
        calls += node->calls;
    return calls == 1;
}

/* Moves a mark forward to `value`, never back, and returns the distance. */
static inline int64_t advance_mark(int64_t *mark, int64_t value)
{
    int64_t distance = value > *mark ? value - *mark : 0;
    *mark += distance;
    return distance;
}

/* Only the owning thread writes, so this needs no atomic read-modify-write. */
static inline void owner_add(_Atomic uint64_t *total, uint64_t amount)
{
    atomic_store_explicit(total, atomic_load_explicit(total, memory_order_relaxed) + amount,
                          memory_order_relaxed);
}
