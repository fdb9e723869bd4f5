/* How much work a core does in a cycle, for converting cycles between machines with no PMU. */
#pragma once

#include "machine/machine.h"

#define MIN_CORE_IPC 0.1
#define MAX_CORE_IPC 32.0

struct core_speed {
    char model[32]; /* the same for processors that have the same core */
    double ipc;     /* of the instructions trigger's loop; 0 if it is unknown */
};

/* Takes some 5 ms of one CPU. */
struct core_speed core_speed_measure(const struct machine *machine);

/* This machine's cycles for the work of one cycle of the original. */
double core_speed_cycle_ratio(const struct core_speed *original, const struct machine *machine);
