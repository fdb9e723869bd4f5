/* A CPU's clock from two counters that run together: the cycles delivered, and those of a reference
 * whose rate is known. APERF and MPERF are such a pair. */
#pragma once

#include "source/source.h"

struct feedback {
    uint64_t delivered, reference;
};

struct clock_feedback {
    struct clock_slots slots; /* NULL where a better source has this CPU */
    double reference_mhz, fraction_ns;
    struct feedback last;
    bool has_last, moved;
};

void clock_feedback_declare(struct clock_feedback *clock, struct source_context *context,
                            const struct cpu *cpu, double reference_mhz);

/* Takes how far each counter has risen. The meters are 0 at the first edge, and then unknown until
 * both have moved. */
void clock_feedback_add(struct clock_feedback *clock, const struct source_context *context,
                        struct feedback gain);

/* Takes the counters themselves, or NULL where they could not be read. An interval in which either
 * fell is left out, as is one across a failed read: the CPU may have been reset. */
void clock_feedback_update(struct clock_feedback *clock, const struct source_context *context,
                           const struct feedback *totals);
