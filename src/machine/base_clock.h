#pragma once

#include "machine/machine.h"

/* The rate that a CPU is sold at, and that MPERF counts at; 0 where nothing tells. */
double base_clock_mhz(const struct machine *machine, const struct cpu *cpu);
