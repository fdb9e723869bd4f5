/* Per-thread time accounting for regions, and the attribution of meter readings to them.
 *
 * Entering and leaving a region only start and stop a stopwatch. Each new reading of a meter is
 * divided among the regions by how far their stopwatches have advanced since its last reading. */
#pragma once

#include "region/thread_state.h"

#include <pthread.h>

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

/* The lock guards everything but the fields that a thread uses to enter and leave. */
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

/* Forgets the energy so far, so that the next reading is for all the time since `start_ns`. */
void accounting_restart_energy(int64_t start_ns);

/* In the child of a fork: zeroes all totals, and detaches all but `survivor` (may be NULL). */
void accounting_reset(struct thread_state *survivor);
