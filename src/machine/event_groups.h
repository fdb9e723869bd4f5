/* What fits on a core's PMU at once. */
#pragma once

#include "machine/events.h"

/* The kernel accepts a group that fits the PMU even if other users, such as the NMI watchdog, hold
 * too many counters for it ever to be scheduled. This tries each group on the calling thread, and
 * splits those that never run. */
void split_unschedulable_groups(struct event_list *list);

/* The counters of a core that can count any event; the fewest, if cores differ. It needs the right
 * to count on whole CPUs, and gives 0 without it. */
size_t general_counter_count(const struct machine *machine);

/* Those that an event takes on one CPU, if none of them is a fixed counter. */
size_t event_counters_needed(const struct event *event);
