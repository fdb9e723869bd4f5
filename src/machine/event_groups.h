#pragma once

#include "machine/events.h"

/* The kernel accepts a group that fits the PMU even if other users, such as the NMI watchdog, hold
 * too many counters for it ever to be scheduled. This tries each group on the calling thread, and
 * splits those that never run. */
void split_unschedulable_groups(struct event_list *list);
