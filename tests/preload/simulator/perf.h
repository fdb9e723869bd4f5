/* An event on a simulated PMU. */
#pragma once

#include "simulator.h"

#include <linux/perf_event.h>

/* The first line of simulator/pmus/TYPE. */
struct fake_pmu {
    uint32_t type;
    int counters;      /* 0 for no limit */
    int taken;         /* by someone else, as by the NMI watchdog: groups open, but may never run */
    bool shared;       /* by several CPUs, so it counts no task and outlives any one CPU */
    bool excludes;     /* it can tell user space from the kernel */
    bool software;     /* its events may join any group */
    bool host_only;    /* it refuses an event without exclude_guest, as Apple's does */
    double task_share; /* of a task's time that is spent on its kind of core */
};

struct fake_event {
    struct perf_event_attr attributes;
    struct fake_pmu pmu;
    pid_t pid; /* -1 on a CPU, even for a cgroup */
    int cpu;
    char *formula;       /* its count since the machine's clock began */
    int64_t cpu_version; /* changes when the CPU goes offline */
    struct fake_event *leader, *sibling;
    struct fake_event *next; /* of all that are open */

    bool is_off;       /* a leader that has been disabled, or has yet to be enabled */
    long double since; /* when it was last brought up to date */
    long double value, enabled, running;
    unsigned reads;
};

/* Refuses as the kernel would, or fills in the event's PMU and formula. */
int admit_event(struct fake_event *event, const struct fake_event *leader);

/* 0 while the CPU is offline, and a new number each time that it returns. */
int64_t cpu_version(int cpu);

int group_size(const struct fake_event *leader);
