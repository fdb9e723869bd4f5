/* Measures how fast the code on a CPU fills the caches. A thread loads some lines there, sleeps for
 * a varying delay, and times them again to see which level of cache still has them. */
#pragma once

#include "load/placement.h"
#include "machine/clock_chains.h"
#include "machine/memory_timing.h"
#include "machine/process_tree.h"
#include "source/contention/quiet_core.h"

#include <pthread.h>
#include <stdatomic.h>

/* Each bin covers delays twice as long as the one before. */
enum { DELAY_BINS = 10 };

struct eviction_curve {
    struct eviction_bin {
        double trials, log_delay; /* all are sums over the trials; the delay is in seconds */
        double missed;            /* the share of the lines that were in no cache */
        double hit_ns;            /* the latency of the others, weighted by their share */
    } bins[DELAY_BINS];
    size_t attempts, rejected; /* because the SMT sibling was busy */
};

/* The inverse of the time that a line survives in each level, in 1/s. */
struct eviction_rates {
    double l2, l3;
};

/* Fails, with the likely reason, unless every part of the curve has enough trials. */
int eviction_curve_check(const struct eviction_curve *curve);

/* The mean latency of the lines that were still cached, in bins `first` to `last`. */
double eviction_curve_hit_ns(const struct eviction_curve *curve, size_t first, size_t last);

/* `l2_ns` and `l3_ns` are the latencies of a hit in those levels. */
struct eviction_rates eviction_curve_rates(const struct eviction_curve *curve, double l2_ns,
                                           double l3_ns);

struct eviction_probe {
    const struct worker_placement *allowed;
    struct process_tree *tree; /* follows its running threads; NULL for the first allowed CPU */
    double budget;             /* the share of one CPU that it may use */

    /* Valid once it has stopped. */
    struct eviction_curve curve;
    size_t visited_cores;

    const struct machine *machine;
    struct clock_timer clock;
    struct quiet_core quiet;
    struct memory_timer timer;
    pthread_t thread;
    bool is_started;
    atomic_uint is_stopping; /* a futex */
};

/* Set the first three fields, and zero the rest. Stop it even after a failure. */
int eviction_probe_start(struct eviction_probe *probe, const struct machine *machine);
void eviction_probe_stop(struct eviction_probe *probe);
