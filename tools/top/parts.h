/* The machine as a tree of packages, cores and CPUs, each with a short history. */
#pragma once

#include "live/latest_values.h"

enum dial { DIAL_BUSY, DIAL_CLOCK, DIAL_STEAL, DIAL_TEMP, DIAL_POWER, DIAL_CONTENTION, DIALS };

enum { HISTORY = 128 };

struct trace {
    double value; /* NAN where it is unknown */
    enum prony_quality quality;
    float past[HISTORY]; /* a ring, by turn */
};

struct part {
    struct scope scope;
    struct part *parent;
    size_t cpu_count;
    double base_mhz; /* of several CPUs, weighted as their clock is; NAN where it is unknown */
    struct trace traces[DIALS];
};

struct parts {
    struct part *items; /* the system, then each package followed by its cores and their CPUs */
    size_t count;
    uint64_t turns;
    double peaks[SCOPE_KINDS][DIALS]; /* 0 for a dial that no such part has ever had */

    struct part **by_scope[SCOPE_KINDS];
    size_t scope_counts[SCOPE_KINDS];
    struct cpu *cpus; /* those that the tree was made for */
    size_t cpu_count;
};

/* Adds a turn from the digest's values. Start with zeroes. */
void parts_update(struct parts *parts, const struct latest_values *latest);
void parts_free(struct parts *parts);

/* A value so many turns ago; NAN where there was none. */
double trace_at(const struct parts *parts, const struct trace *trace, size_t age);

/* The best that the machine tells of its power; NULL for nothing. */
const struct latest_value *system_power(const struct latest_values *latest);

/* The part whose sensor speaks for this one: a CPU has the temperature and power of its core. */
const struct part *sensed_part(const struct parts *parts, const struct part *part, enum dial dial);

/* False for a dial that only the machine as a whole has had, if even that. */
bool parts_have(const struct parts *parts, enum dial dial);
