/* DWARF stack unwinding, from a sample's registers and its copy of the top of the stack. */
#pragma once

#include "profile/process_maps.h"

/* Returns the leaf node. Sets *truncated if the stack was deeper than the sample's copy of it. */
uint32_t unwind_sample(struct process_maps *processes, const struct perf_record *record,
                       bool *truncated);
