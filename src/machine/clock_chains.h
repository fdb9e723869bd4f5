/* Times chains of register operations, on the CPU that the caller is on. */
#pragma once

#include <stdint.h>

/* The clock of the CPU that we are on, from timing two chains of dependent operations; some 30 us.
 * NAN where the chains disagree, as when an interrupt or the hypervisor has cut into them. */
double time_clock_chains(void);

/* The same calculation, from the nanoseconds for one step of each chain. */
double clock_from_steps(double simple_ns, double multiply_ns);

/* What repeated timings on one CPU have shown. Start it zeroed. */
struct clock_timer {
    int multiply_cycles; /* the latency of a multiplication, by majority vote */
    int votes;
};

/* As time_clock_chains(), but some 6 us once the timer knows the latency of a multiplication. It
 * then times only multiplications, which a busy SMT sibling barely delays. */
double clock_timer_read(struct clock_timer *timer);

/* The same calculation. `simple_ns` is NAN where additions were not timed. */
double clock_timer_add(struct clock_timer *timer, double simple_ns, double multiply_ns);

/* How many independent additions the core completes in a cycle, at this clock; some 2 us. */
double time_adds_per_cycle(double mhz);
