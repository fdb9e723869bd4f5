/* Counts events for the calling thread or for the process, with whatever this machine has. */
#pragma once

#include "machine/counters.h"
#include "machine/cpu_times.h"
#include "prony/load.h"

struct witness {
    const char *counted_by[PRONY_MAX_EVENTS]; /* NULL for an event that is not counted */
    double totals[PRONY_MAX_EVENTS];          /* as last read; only their rises mean anything */

    int who;
    bool reads_usage;
    struct cpu_times proc_stat;
    struct event_list list;
    struct counters *counters;
    int plus[PRONY_MAX_EVENTS], minus[PRONY_MAX_EVENTS]; /* places in the list, or -1 */
};

/* `who` is RUSAGE_THREAD or RUSAGE_SELF; perf's counts cover this thread and those that it starts
 * from now on, and interrupts are the whole machine's. `events` is a set of EVENT_BIT. A zeroed
 * witness may be closed. */
void witness_open(struct witness *witness, const struct machine *machine, int who, uint64_t events);
void witness_close(struct witness *witness);

void witness_read(struct witness *witness);

/* A counter may be dead or count something else. It is believed only this far from what the
 * triggers reckon that they have caused. */
double believable(double counted, double reckoned);
