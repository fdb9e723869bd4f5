/* The perf_event_open call, and explanations of its errors. */
#pragma once

#include "machine/events.h"

#include <linux/perf_event.h>

/* Gives a descriptor or a negative errno. */
int perf_open(struct perf_event_attr *attributes, pid_t pid, int cpu, int group_fd,
              unsigned long flags);

/* The status of an event whose PMU cannot tell one task's or cgroup's part. */
#define NOT_FOR_A_TASK (-EXDEV)

struct diagnosis {
    char reason[192], remedy[256];
};

/* `machine_wide`: the event was for a CPU or a cgroup, and not for a process. */
struct diagnosis perf_explain(int code, bool machine_wide, const struct machine *machine);
