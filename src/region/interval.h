/* Closing an interval adds what the threads and child processes did in it to the regions' usage.
 * An interval ends at each reading of a meter and, as often as is affordable, at a region's edge.
 */
#pragma once

#include "region/child_cpu.h"

#include <stdbool.h>

/* Closes the interval if that is due and the lock is free, and returns whether it did. */
bool interval_close_at_edge(int64_t now_ns);

/* The caller of each of these holds the accounting lock. */

/* Does nothing if the last interval ended at `end_ns` or later. */
void interval_close(int64_t end_ns, enum child_search search);
int64_t interval_last_end_ns(void);

/* The whole run's usage grows only while it is being measured. */
void interval_set_measuring(bool is_measuring, int64_t now_ns);

/* In the child of a fork. */
void interval_reset(void);
