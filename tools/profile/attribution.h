/* Attributes energy and the probes' readings to stack samples. A sample is queued until the next
 * meter frame arrives. Samples and frames must each arrive in time order. */
#pragma once

#include "profile/contention.h"

/* Of the samples whose leaf is one node of the call tree. */
struct stack_tally {
    uint64_t samples;
    double joules;
    struct reading_sum readings[CONTENTION_CAUSES];
};

struct sample_queue {
    struct pending_sample *samples;
    size_t count;
};

struct timed_value {
    int64_t time_ns; /* 0 before the first */
    double value;
};

/* Set the first two fields, and zero the rest. */
struct attribution {
    double period_s; /* the CPU time that a sample stands for */
    size_t cpu_count;

    struct stack_tally *tallies; /* by node */
    size_t tally_count;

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

    struct sample_queue for_probes[CONTENTION_CAUSES];
    struct run_readings readings[CONTENTION_CAUSES];
};

void attribution_add_sample(struct attribution *attribution, int64_t time_ns, uint32_t node);

/* Adds a reading of cumulative busy time. Call it before adding the energy frames that it spans. */
void attribution_add_busy(struct attribution *attribution, int64_t time_ns, double busy_s);

/* Adds a reading of cumulative energy. The increase is divided by CPU time between other processes
 * and the samples since the last increase. */
void attribution_add_energy(struct attribution *attribution, int64_t time_ns, double joules);

/* Forgets the energy so far, before the readings of another meter. */
void attribution_reset_energy(struct attribution *attribution);

/* Adds a probe's mean reading since its last frame, and the reading that would be contended. */
void attribution_add_reading(struct attribution *attribution, enum slowdown_cause cause,
                             int64_t time_ns, double reading, double contended);

/* Drops queued samples up to `until_ns`, for which a meter has given no reading. */
void attribution_expire(struct attribution *attribution, int64_t until_ns);

void attribution_free(struct attribution *attribution);
