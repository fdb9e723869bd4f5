/* Whether a CPU may run above its base clock, and how far. */
#pragma once

#include "machine/msr.h"

enum turbo_state { TURBO_UNKNOWN, TURBO_OFF, TURBO_ON };

enum { MAX_TURBO_STEPS = 18 };

/* The highest clock while at most this many of the package's cores are active. */
struct turbo_step {
    unsigned active_cores;
    double mhz;
};

struct turbo {
    enum turbo_state state;
    struct turbo_step steps[MAX_TURBO_STEPS]; /* by rising count; only Intel's registers tell */
    size_t step_count;
    struct diagnosis diagnosis; /* why there are no steps */
};

struct turbo turbo_of(const struct machine *machine, const struct cpu *cpu);

/* The steps alone. A hybrid processor has a second table, for its efficient cores. */
struct turbo turbo_table_read(const struct machine *machine, struct msr_file *file, bool second);

/* False where the next step has the same clock: a short table for people leaves those out. */
bool turbo_step_is_last_of_its_clock(const struct turbo *turbo, size_t index);
