/* Aggregates the meters of CPUs, cores, packages and GPUs into system-wide meters. */
#pragma once

#include "source/source.h"

/* For every counter of CPUs, cores, packages and the like, declares the system's sum, and the
 * ratios over such sums; the hottest temperature; and the GPUs' energy and power. They belong to
 * `context`. */
void rollups_declare(struct source_context *context);

/* Computes one of those slots from its inputs' last frames. */
void rollup_update(struct slot *slot);

extern const struct source rollup_source;
