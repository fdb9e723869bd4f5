/* The regions and threads of this process, and the attribution of meter readings to the regions.
 *
 * Entering and leaving a region only start and stop stopwatches. Closing an interval adds their
 * advance to each region's usage. Each new reading of a meter is divided among the regions by how
 * their usage has grown since its last reading. */
#pragma once

#include "region/thread_state.h"

#include <pthread.h>

/* The lock guards everything but the fields that a thread uses to enter and leave. */
extern struct region_accounting {
    _Alignas(64) struct region_stats *_Atomic outer_region; /* see team.h */
    bool nests_threads;                                     /* fixed before the first region */

    _Alignas(64) pthread_mutex_t lock;
    struct region_stats whole_run;             /* the parent of the outermost regions */
    struct region_stats *regions[MAX_REGIONS]; /* each after its parent */
    size_t region_count;
    struct region_stats *buckets[MAX_REGIONS];

    struct thread_state *threads;
    size_t thread_count;    /* attached threads only */
    size_t state_count;     /* detached ones too */
    uint32_t thread_number; /* the last that was given */

    double idle_weight; /* the idle machine's power, as a multiple of what a busy CPU adds */
    uint64_t misuse_count;
    char first_misuse[MAX_MISTAKE_TEXT];
} accounting;

/* Records the last error as a misuse of the API, for the report. Takes the lock. */
void record_misuse(void);

/* FNV-1a, seeded with the parent's hash so that it covers the whole path. */
static inline uint32_t hash_path(const struct region_stats *parent, const char *name)
{
    uint32_t hash = parent->hash ^ 2166136261u;
    for (; *name; name++)
        hash = (hash ^ (unsigned char)*name) * 16777619u;
    return hash ^ hash >> 16;
}

/* The caller of each of these holds the lock. */

/* For the calling thread. Attaching returns NULL if memory runs out. */
struct thread_state *accounting_attach_thread(struct thread_label label);
void accounting_detach_thread(struct thread_state *thread);

/* Adds the child `name` of `parent` within the thread's innermost region. */
int accounting_add_region(struct thread_state *thread, struct region_stats *parent,
                          const char *name, struct thread_region **node);

/* What energy is divided by: CPU time, and wall time for the power of an idle machine. */
double energy_weight(struct region_usage usage);

/* Both attribute a reading to the intervals closed since the channel's last one. The first returns
 * the joules for each unit of weight. */
double accounting_attribute_energy(double joules);
void accounting_attribute_gauge(enum channel channel, double value);

/* The same, by wall time alone: a thread that waits for a GPU uses no CPU time. */
void accounting_attribute_gpu_energy(double joules);

/* Leaves the closed intervals unattributed, because the channel's readings start here. */
void accounting_skip(enum channel channel);

/* Forgets the energy so far, so that the next reading is for the whole run. */
void accounting_restart_energy(void);

/* In the child of a fork: zeroes all totals, and detaches all but `survivor` (may be NULL). */
void accounting_reset(struct thread_state *survivor);
