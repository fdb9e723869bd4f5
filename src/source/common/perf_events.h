/* What the sources that count with perf_event share. */
#pragma once

#include "machine/counters.h"
#include "source/source.h"

/* The events that every count tries: cycles and instructions first. */
int add_standard_events(struct event_list *list, struct source_context *context,
                        struct scope scope);

/* The user's own events. */
int add_named_events(struct event_list *list, const struct source_context *context);

/* Says why the whole source does not work, from the status of counters_open(). */
int perf_unavailable(struct source_context *context, int status, bool machine_wide);

/* Says why one event's meter is missing. */
void perf_absent(struct source_context *context, struct scope scope, const char *quantity,
                 int status, bool machine_wide);

/* KVM accepts an event that its filter forbids, and leaves it at 0. So in a guest, a hardware event
 * is unknown until it has counted something, unless a trial shows that it can. */
bool zero_is_credible(const struct event *event, const struct machine *machine);
