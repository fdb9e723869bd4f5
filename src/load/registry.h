/* The registry of triggers. Each defines an event, whose number is the trigger's index. */
#pragma once

#include "prony/load.h"

#include <stdbool.h>

enum { BUILT_IN_EVENTS = PRONY_SYSTEM_TIME + 1 };

#define MIN_WORKING_SET (UINT64_C(16) << 10)
#define MAX_WORKING_SET (UINT64_C(16) << 30)

/* A set of events. */
#define EVENT_BIT(event) (UINT64_C(1) << (event))

/* l2-hits to mem-write. */
#define MEMORY_EVENTS (EVENT_BIT(PRONY_MEM_WRITE + 1) - EVENT_BIT(PRONY_L2_HITS))

static inline bool event_is_cpu_time(size_t event)
{
    return event == PRONY_USER_TIME || event == PRONY_SYSTEM_TIME;
}

/* Returns the event's number, or a negative errno. */
int trigger_find(const char *name);

/* Rejects a variant, pattern, cache mode or working set that the trigger does not support. */
int trigger_check_setup(const struct prony_trigger *trigger,
                        const struct prony_trigger_setup *setup);
