#pragma once

#include "load/placement.h"
#include "prony/load.h"

/* How much L3 serves loads at L3's speed: a guest gets what its neighbours leave. Measured once for
 * each machine. 0 where there is no L3. */
size_t usable_l3_bytes(const struct machine *machine);

/* The bytes for each of so many workers that lie in that level of the memory. `among_streams`:
 * they also run through buffers that fit no cache. */
int working_set_for(const struct machine *machine, const struct placement *placement,
                    size_t workers, enum prony_reach reach, bool among_streams, size_t *bytes);
