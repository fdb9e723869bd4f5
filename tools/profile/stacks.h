/* Unwinds a sample's stack into the call tree. */
#pragma once

#include "profile/process_maps.h"

/* Returns the leaf node. Sets *truncated if the stack was deeper than the sample's copy of it. */
uint32_t unwind_sample(struct process_maps *processes, const struct perf_record *record,
                       bool *truncated);
