/* The "near-probe" source, which measures memory latency on the CPU that the program is using. The
 * standard probe runs too rarely to tell functions apart, and may run on a noisy neighbour's CPU,
 * where it pauses the traffic that it should measure. */
#pragma once

#include "source/source.h"

struct source near_probe_source(int64_t period_ns);

/* Sets the CPU to probe on. Thread-safe. */
void near_probe_set_cpu(unsigned cpu);
