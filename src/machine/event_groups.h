#pragma once

#include "machine/events.h"

/* The kernel accepts a group that fits the PMU, even if others, such as its watchdog, hold too many
 * counters for it ever to run. This tries each group on the calling thread, and breaks up those. */
void break_up_idle_groups(struct event_list *list);
