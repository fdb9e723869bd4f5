/* The clock that a CPU is rated for, before turbo and before saving power. */
#pragma once

#include "machine/msr.h"

struct base_clock {
    double mhz;         /* 0 if unknown */
    const char *source; /* "msr", "cpufreq", "cppc" or "cpuinfo"; else NULL */
};

struct base_clock base_clock_of(const struct machine *machine, const struct cpu *cpu);
double base_clock_mhz(const struct machine *machine, const struct cpu *cpu);

/* The rate that MPERF counts at, or 0 if unknown. It is the base clock, unless the system's vendor
 * has configured a TDP other than the rated one. */
double mperf_mhz(const struct machine *machine, const struct cpu *cpu);

/* What Intel's ratios multiply; 0 where it is unknown. */
double bus_clock_mhz(const struct machine *machine, struct msr_file *file);

/* The clock in one of AMD's P-state registers; 0 where it is unused, or its format is unknown. */
double pstate_mhz(const struct machine *machine, uint64_t pstate);
