/* Who was in which region for how long, and what each is owed of the meters' readings.
 *
 * A region's edges only start and stop a stopwatch. Whenever a meter has a new reading, the ledger
 * looks at how far each stopwatch has moved since that meter's last one, and shares it out. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

enum { MAX_REGIONS = 4096, DEEPEST = 64, LONGEST_NAME = 100, MAX_REGION_EVENTS = 8 };

enum channel { ENERGY, CLOCK, HEAT, CONTENTION, CHANNELS };

struct credit {
    double amount;   /* joules; the peak temperature; or a level times the nanoseconds it lasted */
    int64_t time_ns; /* over which it was earned; 0 while nothing is known */
};

struct region {
    char *name;
    struct region *first_child, *next_sibling;
    struct stay *stays;
    struct credit credits[CHANNELS];
    int64_t shared_ns;      /* of the energy's time */
    int64_t unmetered_ns;   /* of its threads' time, for which no energy will ever be read */
    int64_t slice_end_ns;   /* of the last slice of energy that it was in, */
    int64_t slice_spare_ns; /* and how much of that slice no thread has covered */
};

/* One thread's account in one region. Only that thread writes the atomic fields. */
struct stay {
    _Atomic int64_t stopwatch; /* see below */
    _Atomic uint64_t calls;
    struct stay *parent, *next_in_bucket;
    uint32_t hash, depth;
    uint64_t reentries;

    _Atomic uint64_t counts[MAX_REGION_EVENTS];
    uint64_t counts_at_entry[MAX_REGION_EVENTS];

    struct region *region;
    struct stay *next_in_region, *next_in_thread;
    int64_t credited_ns[CHANNELS];
    char name[LONGEST_NAME + 1];
};

enum { BUCKETS = 256 };

/* A thread's accounts. When it exits they pass to the next new thread, and go on growing. */
struct tenant {
    struct stay *innermost; /* &anywhere outside all regions */
    uint64_t refused;       /* beginnings that failed, and whose ends are yet to come */
    struct counters *counters;
    size_t event_count;
    uint64_t counts[MAX_REGION_EVENTS];
    struct stay *buckets[BUCKETS];
    struct stay anywhere; /* runs while any region is open, and heads the list of stays */

    struct tenant *next;
    bool vacant;
    clockid_t cpu_clock;
    int64_t
        cpu_offset_ns;  /* plus that clock, or alone while vacant: CPU time not yet claimed for */
    int64_t covered_ns; /* in the slice that is being shared out */
    double claim;
};

/* The lock guards everything above but a thread's own working state. */
extern struct ledger {
    pthread_mutex_t lock;
    struct region whole; /* the parent of the outermost regions */
    size_t region_count;
    struct tenant *tenants;
    size_t tenant_count; /* that are not vacant */
    int64_t settled_at_ns[CHANNELS];
    uint64_t mistakes;
    char first_mistake[2 * LONGEST_NAME + 64];
} ledger;

/* A stopwatch is one word, so that another thread reads it whole: twice the time on it, or while
 * it runs, twice that time less the moment of its start, plus one. */
static inline void stopwatch_start(struct stay *stay, int64_t now_ns)
{
    int64_t word = atomic_load_explicit(&stay->stopwatch, memory_order_relaxed);
    atomic_store_explicit(&stay->stopwatch, word - 2 * now_ns + 1, memory_order_relaxed);
}

static inline void stopwatch_stop(struct stay *stay, int64_t now_ns)
{
    int64_t word = atomic_load_explicit(&stay->stopwatch, memory_order_relaxed);
    atomic_store_explicit(&stay->stopwatch, word + 2 * now_ns - 1, memory_order_relaxed);
}

static inline int64_t stopwatch_ns(const struct stay *stay, int64_t now_ns)
{
    int64_t word = atomic_load_explicit(&stay->stopwatch, memory_order_relaxed);
    return word % 2 ? (word - 1) / 2 + now_ns : word / 2;
}

/* Counts the last error as a mistake of the program's. Takes the lock. */
void note_mistake(void);

/* The caller of each of these holds the lock. */

/* For the calling thread. The first gives NULL without memory. */
struct tenant *ledger_admit(void);
void ledger_vacate(struct tenant *tenant);

/* Opens an account for the region `name` within the tenant's innermost one. */
int ledger_add_stay(struct tenant *tenant, const char *name, struct stay **stay);

/* Shares out the joules, or credits the level, of the time since the channel's last reading. */
void ledger_settle(enum channel channel, double reading, int64_t now_ns);

/* The channel's readings start at this time, and tell nothing of what came before. */
void ledger_skip(enum channel channel, int64_t now_ns);

/* In the child of a fork: zeroes every account, and leaves only `survivor`, which may be NULL. */
void ledger_restart(struct tenant *survivor);
