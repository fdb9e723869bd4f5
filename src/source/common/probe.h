/* A probe is a source that times an experiment on a CPU. The sampler chooses where and when, and
 * all probes share each visit, since getting to a CPU costs more than the experiments do. */
#pragma once

#include "source/source.h"

#define PROBE_SHORTEST_PERIOD (125 * MILLISECOND)
#define PROBE_LONGEST_PERIOD  (250 * MILLISECOND)

/* The usual time from a visit to its revisit. */
#define REVISIT_DELAY (2 * MILLISECOND)

struct probe_visit {
    size_t cpu; /* an index into the machine's CPUs; the calling thread is there */
    int64_t time_ns;
    double mhz; /* NAN if every timing was interrupted */

    bool revisit_follows;      /* the next visit will be to this CPU, after REVISIT_DELAY */
    bool subject_is_absent;    /* the probes follow a subject, but could not find it running */
    bool subject_uses_sibling; /* another of its threads is running on this core */
};

/* The calls never overlap each other or the source's sample(). Only `visit` is required. */
struct probe {
    bool needs_revisits;

    /* Whether a meter of this CPU is wanted. NULL means any CPU. */
    bool (*covers)(const void *state, size_t cpu);

    void (*visit)(void *state, const struct probe_visit *visit);

    /* The CPU's latest reading stands for this much more busy time, which weights the averages. */
    void (*account)(void *state, size_t cpu, int64_t busy_ns, int64_t now_ns);
};

/* A reading is held until the next, which the CPU budget may delay. Start it zeroed. */
struct probe_reading {
    double value;
    int64_t time_ns;
};

static inline bool probe_reading_is_fresh(struct probe_reading reading, int64_t now_ns)
{
    return reading.time_ns > 0 && now_ns - reading.time_ns <= 5 * SECOND;
}

/* Whether this meter of the CPU is wanted and can be probed. If it cannot, records why. */
bool probe_can_supply(struct source_context *context, const struct cpu *cpu, const char *quantity);
