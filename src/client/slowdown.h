/* How much the machine slowed a run, from what the probes read on the CPUs that ran it. */
#pragma once

#include "client/figures.h"

/* The meters that a measurement must have for the functions below, for a list of globs. */
#define SLOWDOWN_GLOBS                                                                             \
    "system.clock_mhz", "system.core_contention_pct", "system.core_adds_per_cycle",                \
        "system.cache_contention_pct", "system.mem_latency_ns"

enum slowdown_cause { CAUSE_CORE, CAUSE_CACHE, CAUSE_MEMORY, CAUSE_CLOCK, SLOWDOWN_CAUSES };

/* "core", "cache", "memory" or "clock". */
const char *slowdown_cause_name(enum slowdown_cause cause);

/* In the model, CPU time is proportional to the cause's term to this power. */
double slowdown_exponent(enum slowdown_cause cause);

/* A run's reading for one cause, as a covariate; NAN if the run has none (one of under 5 ms, say).
 * It is above zero, rises as the machine gets slower, and depends on no remembered level, so its
 * logarithm can be compared with that of a run saved earlier.
 *
 *     core     1 / system.core_adds_per_cycle
 *     cache    1 + system.cache_contention_pct / 100
 *     memory   system.mem_latency_ns
 *     clock    1 / system.clock_mhz
 *
 * A command raises the cache reading by its own use of the cache. With several threads it may raise
 * the memory reading too, and with many threads or wide vectors the clock's. A lasting difference
 * between two commands in those readings may therefore be their own doing. */
double slowdown_reading(const struct figures *figures, enum slowdown_cause cause);

/* The best readings of earlier runs, by cause; 0 where there is none. */
struct quiet_readings {
    double of[SLOWDOWN_CAUSES];
};

/* The run's CPU time as a multiple of that on a quiet machine. */
struct slowdown {
    double factor, low, high; /* all NAN if the run has too few readings */
    double factors[SLOWDOWN_CAUSES];
};

/* Also lowers the quiet readings, if this run's are better. `after_mhz` is the clock just after the
 * run, or NAN. */
struct slowdown slowdown_estimate(const struct figures *figures, double after_mhz,
                                  struct quiet_readings *quiet);

/* Adds cmd.adjusted_cpu_estimate_s, cmd.slowdown_estimate_pct, and the part of that which is due to
 * each cause, as in cmd.core_slowdown_estimate_pct. It keeps the quiet readings in a file. */
void slowdown_add_figures(struct figures *figures);
