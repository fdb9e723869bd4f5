/* Each trigger defines an event, whose number is the trigger's place in the list. */
#pragma once

#include "prony/load.h"

enum { BUILT_IN_EVENTS = PRONY_SYSTEM_TIME + 1 };

/* A set of events. */
#define EVENT_BIT(event) (UINT64_C(1) << (event))

/* Gives the event's number, or a negative errno. */
int trigger_find(const char *name);

/* Refuses a choice that the trigger does not offer. */
int trigger_check_setup(const struct prony_trigger *trigger,
                        const struct prony_trigger_setup *setup);
