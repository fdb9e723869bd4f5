/* From the thermal and energy registers to degrees, watts and joules. Unknown is NAN. */
#pragma once

#include "machine/msr.h"

/* Of THERM_STATUS and PACKAGE_THERM_STATUS. Each one's log is the bit above it. */
enum {
    THERMAL_THROTTLING = 1 << 0,
    THERMAL_PROCHOT = 1 << 2,
    THERMAL_CRITICAL = 1 << 4,
    THERMAL_POWER_LIMIT = 1 << 10,
    THERMAL_CURRENT_LIMIT = 1 << 12,
    THERMAL_TOO_HOT = THERMAL_THROTTLING | THERMAL_PROCHOT | THERMAL_CRITICAL,
};

struct thermal_target {
    double tjmax_c; /* what the readouts count down from */
    double limit_c; /* where throttling starts, which may be lower */
};

struct thermal_target thermal_target_read(struct msr_file *file);

double core_temperature_c(struct thermal_target target, uint64_t status);
double package_temperature_c(struct thermal_target target, uint64_t status);

/* This vendor's RAPL_POWER_UNIT. */
uint32_t rapl_unit_address(const struct machine *machine);

/* One tick, given the value of that register. The first is for the counter at `address`. */
double rapl_tick_j(const struct machine *machine, uint64_t units, uint32_t address);
double rapl_tick_w(const struct machine *machine, uint64_t units);
