#pragma once

#include "load/placement.h"
#include "prony/load.h"

size_t l2_cache_bytes(const struct machine *machine);

/* The effective L3 size, found by timing loads: a virtual machine gets only what its neighbours
 * leave. The result is cached. 0 if there is no L3. */
size_t usable_l3_bytes(const struct machine *machine);

/* Sizes each worker's buffer so that its accesses are served by the level `reach`. `with_streaming`
 * means that the workers also stream through buffers larger than every cache. */
int working_set_for(const struct machine *machine, const struct worker_placement *placement,
                    size_t workers, enum prony_reach reach, bool with_streaming, size_t *bytes);
