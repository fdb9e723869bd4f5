/* The probes that share a thread, and one visit of them all to a CPU. */
#pragma once

#include "machine/clock_chains.h"
#include "source/common/probe.h"

/* What a visit counts for when it does not stand for any busy time. */
#define VISIT_WEIGHT (30 * MICROSECOND)

struct probe_set {
    const struct machine *machine;
    struct open_probe {
        const struct probe *probe;
        void *state;
    } * probes;
    size_t count;
    struct clock_timer *clocks; /* by CPU */
    bool needs_revisits;
    bool has_read; /* some visit has timed the clock */
};

/* Close it even after a failure. */
int probe_set_open(struct probe_set *set, const struct machine *machine);
void probe_set_close(struct probe_set *set);
int probe_set_add(struct probe_set *set, const struct probe *probe, void *state);

/* Whether we may run on the CPU, and a probe wants it. */
bool probe_set_covers(const struct probe_set *set, size_t cpu);

/* Moves the calling thread to the CPU, and keeps it there. */
bool probe_set_move(const struct probe_set *set, size_t cpu);

/* Runs every experiment. The caller gives the visit's CPU, where it must be, and its flags. */
void probe_set_visit(struct probe_set *set, struct probe_visit visit);

/* A visit to wherever the calling thread is, which counts only for its own short time. */
void probe_set_visit_here(struct probe_set *set, bool subject_is_absent);

void probe_set_account(const struct probe_set *set, size_t cpu, int64_t busy_ns);
