/* The system's meters, from those of its parts. */
#pragma once

#include "source/source.h"

/* For every counter of CPUs, cores, packages and the like, declares the system's sum, and the
 * ratios over such sums; and the hottest temperature. `feed` is the one that they will belong to.
 */
void rollups_declare(struct source_context *context);

/* Works out a slot declared so, from its inputs' last frames. */
void rollup_update(struct slot *slot);

extern const struct source rollup_source;
