/* Events that are being counted for one task or one CPU. Handles groups, multiplexing, hybrid
 * processors, the paranoid levels, and CPUs that go offline and return. */
#pragma once

#include "machine/events.h"

enum counter_subject {
    COUNT_CPU,     /* everything on `cpu` */
    COUNT_CGROUP,  /* the group whose directory is open as `id`, on `cpu` */
    COUNT_THREAD,  /* the thread `id` and what it starts, from now */
    COUNT_COMMAND, /* the same, from its next exec */
    COUNT_SELF,    /* the calling thread alone, which alone may read the counters */
};

struct counter_target {
    enum counter_subject subject;
    int id;
    unsigned cpu;
    bool is_rotated; /* it counts only while counters_enable() says so */
};

struct count {
    int status;     /* 0, or the negative errno with which the event failed to open */
    bool user_only; /* the kernel's part was refused */
    bool known;     /* the last read succeeded, and the event was on the PMU for some of the time */
    uint64_t rise;  /* since the last read that was known; scaled up if it was multiplexed */
    uint64_t span_ns; /* the time for which it was enabled, of that rise */
    double share;     /* of all the time so far, how much it was on the PMU */
};

/* The status of an event that belongs to another CPU's PMU. */
#define NOT_ON_THIS_CPU (-ENXIO)

struct counters;

/* Fails, with the first event's status, only if no event opens. It leaves no message, since
 * perf_explain() has one. `events` must outlive the counters. */
int counters_open(const struct event *events, size_t count, struct counter_target target,
                  struct counters **counters);
void counters_close(struct counters *counters);

/* For a rotated target, which starts disabled. */
void counters_enable(struct counters *counters, bool enabled);

/* A count for each event, in order. Only status and user_only are valid before the first read. */
const struct count *counters_counts(const struct counters *counters);
const struct count *counters_read(struct counters *counters);

/* Whether a read of COUNT_SELF's needs no system call at present. */
bool counters_are_mapped(const struct counters *counters);
