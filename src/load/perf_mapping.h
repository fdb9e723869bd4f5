#pragma once

#include "machine/machine.h"

/* How perf_event counts an event on this machine: one perf event, or the difference of two. */
struct perf_mapping {
    char plus[64], minus[64]; /* empty for none */
};

struct perf_mapping perf_mapping_for(size_t event, const struct machine *machine);
