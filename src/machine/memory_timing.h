/* Times single loads of lines that were flushed, or that were left in the cache. */
#pragma once

#include "machine/machine.h"

#include <stdint.h>

/* Nanoseconds for one load, without the timer's own. */
struct load_times {
    double mean_ns;  /* without the slowest twentieth, which interrupts spoil */
    double floor_ns; /* the mean of the fastest quarter: loads that did not queue */
};

struct memory_timer {
    const struct machine *machine;
    char *pages; /* a set for each NUMA node, which is first touched from that node */
    bool *touched;
    size_t loads;
    size_t node_count;
    uint64_t origin_ticks;
    int64_t origin_ns;
};

/* The loads of one round: some 35, 12 and 4 us. */
enum { FULL_ROUND = 96, SHORT_ROUND = 32, CACHE_ROUND = 16 };

/* -ENOTSUP where a program cannot flush a line. Close it even after a failure. */
int memory_timer_open(struct memory_timer *timer, const struct machine *machine, size_t loads);
void memory_timer_close(struct memory_timer *timer);

/* One round, on the CPU that we are on. */
struct load_times memory_timer_round(struct memory_timer *timer);

/* Brings the lines into the cache. Later, on the same CPU, the second call gives the share of them
 * that have been evicted from every level. */
void memory_timer_prime(struct memory_timer *timer);
double memory_timer_evicted_share(struct memory_timer *timer);

struct reload_times {
    double missed; /* the share of the lines that were in no cache */
    double hit_ns; /* the mean latency of the others, beyond that of L1 */
};

/* Like memory_timer_evicted_share(), at twice the cost. Both are NAN after an interruption. */
struct reload_times memory_timer_reload(struct memory_timer *timer);

/* How long a load would have taken with no contention: as the round's floor suggests, or as
 * `quiet_ns` (if not 0) remembers. Never more than it did take. */
double uncontended_ns(struct load_times times, double quiet_ns);
