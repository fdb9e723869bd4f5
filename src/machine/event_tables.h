/* Events that have a name of their own, whatever the processor. */
#pragma once

#include "machine/events.h"

/* The kernel's generic events, by perf's names. Gives the meter's name, or NULL for none. */
const char *generic_event(const char *name, struct event_code *code);

/* Floating-point operations, as a weighted sum of this model's events. */
int flops_event(struct event *event, const struct machine *machine);

/* Asks libpfm4, loading it on first use. */
int libpfm_event(const char *name, struct event_code *code);
