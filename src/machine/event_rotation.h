/* Counts more events on a CPU than it may hold counters for, by rotating small groups of them.
 *
 * The kernel gives a CPU's events priority over every task's, so holding many would starve other
 * tools. Its own multiplexing would not help, and wakes idle CPUs at the tick rate. */
#pragma once

#include "machine/counters.h"

struct event_rotation;

/* Groups one or more events so that each group takes at most `room` counters; the terms of a sum
 * may be in different groups. The CPUs are the machine's, by index. `events` must outlive the
 * rotation. */
int event_rotation_open(const struct event *events, size_t count, size_t room,
                        const struct machine *machine, struct event_rotation **rotation);
void event_rotation_close(struct event_rotation *rotation);

/* The fraction of the time for which each event is counted. */
double event_rotation_share(const struct event_rotation *rotation);

/* Reads the group that is on the PMU, and replaces it if its turn is over. Allocates nothing. */
void event_rotation_read(struct event_rotation *rotation, int64_t now_ns);

/* A count for each event, of which `status`, `known` and `rise` are valid. An event is known once
 * it has had a turn, and between its turns it rises at the rate that it had in the last one. */
const struct count *event_rotation_counts(const struct event_rotation *rotation, size_t cpu_index);
