#pragma once

#include "live/watch.h"
#include "output/figures.h"

/* The meters that match, now: counters as totals, and everything else averaged over `span_ns`.
 * It waits that long for a sampler of our own, which it then stops, and for a daemon where the span
 * is longer than a ring. Stale meters are left out. */
void take_snapshot(struct watch *watch, const char *const *globs, int64_t span_ns,
                   struct figures *figures);

/* Why no figure came of a glob. Free the result. */
char *explain_no_match(const struct watch *watch, const char *glob);

/* Says on standard error why each glob has no meter. Applications may yet bring theirs. */
void warn_of_idle_globs(const struct watch *watch, const char *const *globs);
