#pragma once

#include <stdint.h>

/* The clock of the CPU that we are on, from timing two chains of dependent operations; some 30 us.
 * NAN where the chains disagree, as when an interrupt or the hypervisor has cut into them. */
double time_clock_chains(void);

/* The same calculation, from the nanoseconds for one step of each chain. */
double clock_from_steps(double simple_ns, double multiply_ns);
