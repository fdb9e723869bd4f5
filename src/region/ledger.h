/* Per-thread time accounting for regions, and the attribution of meter readings to them.
 *
 * Entering and leaving a region only start and stop a stopwatch. Each new reading of a meter is
 * divided among the regions by how far their stopwatches have advanced since its last reading. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

enum { MAX_REGIONS = 4096, DEEPEST = 64, MAX_REGION_NAME = 100, MAX_REGION_EVENTS = 8 };

enum channel { ENERGY, CLOCK, TEMPERATURE, CONTENTION, CHANNELS };

struct channel_total {
    double amount;   /* joules, peak temperature, or a gauge's integral over nanoseconds */
    int64_t time_ns; /* the time that it covers; 0 while nothing is known */
};

struct region_stats {
    char *name;
    struct region_stats *first_child, *next_sibling;
    struct thread_region *per_thread;
    struct channel_total totals[CHANNELS];
    int64_t shared_ns;       /* metered time that overlapped other threads' regions */
    int64_t unmetered_ns;    /* thread time for which no energy will ever be read */
    int64_t interval_end_ns; /* end of the last energy interval in which it was open */
    int64_t uncovered_ns;    /* the part of that interval that no thread has covered */
};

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

/* The lock guards everything above but a thread's own working state. */
extern struct region_accounting {
    pthread_mutex_t lock;
    struct region_stats whole_run; /* the parent of the outermost regions */
    size_t region_count;
    struct thread_state *threads;
    size_t thread_count; /* attached threads only */
    int64_t attributed_until_ns[CHANNELS];
    uint64_t misuse_count;
    char first_misuse[2 * MAX_REGION_NAME + 64];
} accounting;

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

/* Records the last error as a misuse of the API, for the report. Takes the lock. */
void record_misuse(void);

/* The caller of each of these holds the lock. */

/* For the calling thread. Attaching returns NULL if memory runs out. */
struct thread_state *accounting_attach_thread(void);
void accounting_detach_thread(struct thread_state *thread);

/* Adds the region `name` as a child of the thread's innermost one. */
int accounting_add_region(struct thread_state *thread, const char *name,
                          struct thread_region **node);

/* Attributes the joules, or the gauge's value, to the time since the channel's last reading. */
void accounting_attribute(enum channel channel, double reading, int64_t now_ns);

/* Leaves the time up to `now_ns` unattributed, because the channel's readings start there. */
void accounting_skip(enum channel channel, int64_t now_ns);

/* In the child of a fork: zeroes all totals, and detaches all but `survivor` (may be NULL). */
void accounting_reset(struct thread_state *survivor);
