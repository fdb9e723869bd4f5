/* Counts events for the calling thread or process, with perf_event, getrusage or /proc/stat. */
#pragma once

#include "machine/counters.h"
#include "machine/cpu_times.h"
#include "machine/machine.h"
#include "prony/load.h"

/* How perf_event counts an event on this machine: one perf event, or the difference of two. */
struct perf_mapping {
    char plus[64], minus[64]; /* empty for none */
};

struct perf_mapping perf_mapping_for(size_t event, const struct machine *machine);

struct event_counters {
    const char *counted_by[PRONY_MAX_EVENTS]; /* NULL for an event that is not counted */
    double totals[PRONY_MAX_EVENTS];          /* as last read; only differences matter */

    int who;
    bool reads_usage;
    struct cpu_times proc_stat;
    struct event_list list;
    struct counters *perf;
    int plus[PRONY_MAX_EVENTS], minus[PRONY_MAX_EVENTS]; /* indices in the list, or -1 */
};

/* `who` is RUSAGE_THREAD or RUSAGE_SELF. perf counts cover this thread and those that it starts
 * later; interrupts are system-wide. `events` is a set of EVENT_BIT. A zeroed struct may be
 * closed. */
void event_counters_open(struct event_counters *counters, const struct machine *machine, int who,
                         uint64_t events);
void event_counters_close(struct event_counters *counters);

void event_counters_read(struct event_counters *counters);

/* Clamps a count to within a factor of 4 of the triggers' estimate, since a counter may be stuck or
 * count something else. */
double clamp_to_estimate(double counted, double estimate);
