#pragma once

#include "report/figures.h"
#include "watch/watch.h"

/* The meters that match, now: counters as totals, and everything else averaged over `span_ns`.
 * With a sampler of our own, this waits that long and then stops it. Stale meters are left out. */
void take_snapshot(struct watch *watch, const char *const *globs, int64_t span_ns,
                   struct figures *figures);

/* Why no figure came of a glob. Free the result. */
char *explain_no_match(const struct watch *watch, const char *glob);
