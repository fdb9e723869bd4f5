/* What the sources that read the kernel's sensors share. */
#pragma once

#include "source/source.h"

#define SYSROOT_REMEDY "run on that machine itself, with no --sysroot"

/* Gives the whole part of an amount and an earlier fraction, and keeps the new fraction. */
static inline uint64_t take_integer_part(double *fraction, double amount)
{
    double sum = *fraction + amount, whole = floor(sum);
    *fraction = sum - whole;
    return whole < 0x1p64 ? (uint64_t)whole : 0;
}

/* Fails an open() that found no `sensor`. The remedy is for a machine that is not virtual. */
int sensor_missing(struct source_context *context, const char *sensor, const char *place,
                   const char *remedy);

/* For an open() that tries several sensors, and needs only one. The first keeps the first failure,
 * whose message later reads would replace. The second ends the open() with it, unless `any` works.
 */
void sensor_failed(struct source_context *context, int status, const char *remedy);
int sensor_outcome(const struct source_context *context, bool any);

/* Our number for the package that the kernel calls `id`. One with no CPU that we know of still uses
 * energy, and gets a number after the others. */
int package_with_id(const struct machine *machine, int id);

/* Where a driver has `count` like devices, in the kernel's order, the one at `index` serves the
 * package of the CPU that this gives; its die too, if there is a device for each die. NULL where
 * the devices do not divide evenly among the packages. */
const struct cpu *cpu_of_device(const struct machine *machine, size_t index, size_t count);
