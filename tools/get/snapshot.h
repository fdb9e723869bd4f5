/* The meters' values at one moment. */
#pragma once

#include "client/connection.h"
#include "client/figures.h"

/* Counters are totals, and everything else is averaged over `span_ns`. It waits that long for a
 * sampler of our own, which it then stops, and for a daemon where the span is longer than a ring.
 * Stale meters are left out. */
void take_snapshot(struct connection *connection, const char *const *globs, int64_t span_ns,
                   struct figures *figures);
