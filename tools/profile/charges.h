/* Charges samples with what the meters read at their time. A sample waits in a backlog until the
 * frame that follows it has come. Samples and frames must each come in the order of time. */
#pragma once

#include "symbols/call_tree.h"

struct backlog {
    struct waiting_sample *samples;
    size_t count;
};

struct level {
    int64_t time_ns; /* 0 before the first */
    double value;
};

/* Start it zeroed, but for the first three. */
struct charges {
    struct call_tree *calls;
    double period_s; /* the CPU time that a sample stands for */
    size_t cpu_count;

    struct backlog for_energy;
    struct level energy, busy;
    int64_t frame_ns;   /* of the last energy frame, whether or not it rose */
    double absent_s;    /* the frames with no sample, since it last rose */
    double other_s;     /* the CPU time of other work, until the last busy time */
    double other_cpus;  /* how fast that rose, since the busy time before */
    double shared_s;    /* the part of it that has had its energy */
    double overcount_s; /* how far the samples have run ahead of the busy time */
    double metered_j;   /* all that the meter has counted */
    double least_j;     /* the program's part, had a busy CPU drawn no more than an idle one */

    struct backlog for_memory;
    struct level latency;
    uint64_t probed; /* samples; the next two are sums over them */
    double latency_ns, quiet_ns;
};

void charges_sample(struct charges *charges, int64_t time_ns, uint32_t node);

/* The running total of the CPUs' busy time. Give it before the energy frames that it spans. */
void charges_busy(struct charges *charges, int64_t time_ns, double busy_s);

/* The running total of energy. Its rise is shared out by CPU time, between the samples since the
 * last rise and the other work. */
void charges_energy(struct charges *charges, int64_t time_ns, double joules);

/* What a load from memory took, and what it would have taken in a quiet memory. */
void charges_latency(struct charges *charges, int64_t time_ns, double latency_ns, double quiet_ns);

/* Gives up on the samples until then, for which a meter has had nothing to say. */
void charges_expire(struct charges *charges, int64_t until_ns);

/* The latency beyond which memory counts as contended; NAN if none is known. */
double charges_usual_ns(const struct charges *charges);

/* The share of a load's time that lay beyond `usual_ns`, while this stack's functions ran. */
double contended_share(const struct call_tree *calls, uint32_t node, double usual_ns);

void charges_free(struct charges *charges);
