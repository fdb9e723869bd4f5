/* Attributes energy and memory latency to stack samples. A sample is queued until the next meter
 * frame arrives. Samples and frames must each arrive in time order. */
#pragma once

#include "symbols/call_tree.h"

struct sample_queue {
    struct pending_sample *samples;
    size_t count;
};

struct timed_value {
    int64_t time_ns; /* 0 before the first */
    double value;
};

/* Set the first three fields, and zero the rest. */
struct attribution {
    struct call_tree *calls;
    double period_s; /* the CPU time that a sample stands for */
    size_t cpu_count;

    struct sample_queue for_energy;
    struct timed_value energy, busy;
    int64_t frame_ns;          /* of the last energy frame, whether or not it rose */
    double unsampled_s;        /* duration of frames with no sample, since energy last rose */
    double other_s;            /* CPU time of other processes, up to the last busy reading */
    double other_cpus;         /* its rate between the last two busy readings */
    double other_attributed_s; /* the part of it that has been given its energy */
    double overcount_s;        /* how far the samples have run ahead of the busy time */
    double metered_j;          /* total energy measured */
    double min_j; /* lower bound: the program's share if idle CPUs drew as much as busy ones */

    struct sample_queue for_memory;
    struct timed_value latency;
    uint64_t probed; /* samples with a known latency; the next two are sums over them */
    double latency_ns, quiet_ns;
};

void attribution_add_sample(struct attribution *attribution, int64_t time_ns, uint32_t node);

/* Adds a reading of cumulative busy time. Call it before adding the energy frames that it spans. */
void attribution_add_busy(struct attribution *attribution, int64_t time_ns, double busy_s);

/* Adds a reading of cumulative energy. The increase is divided by CPU time between other processes
 * and the samples since the last increase. */
void attribution_add_energy(struct attribution *attribution, int64_t time_ns, double joules);

/* Forgets the energy so far, before the readings of another meter. */
void attribution_reset_energy(struct attribution *attribution);

/* Adds a measured memory latency, and the latency expected without contention. */
void attribution_add_latency(struct attribution *attribution, int64_t time_ns, double latency_ns,
                             double quiet_ns);

/* Drops queued samples up to `until_ns`, for which a meter has given no reading. */
void attribution_expire(struct attribution *attribution, int64_t until_ns);

/* The latency above which memory counts as contended; NAN if unknown. */
double attribution_threshold_ns(const struct attribution *attribution);

/* The fraction of the memory latency that exceeded `threshold_ns` while this stack ran. */
double contended_fraction(const struct call_tree *calls, uint32_t node, double threshold_ns);

void attribution_free(struct attribution *attribution);
