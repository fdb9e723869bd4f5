#pragma once

#include "machine/machine.h"

/* How perf_event counts an event here: one of perf's events, or one less another. */
struct recipe {
    char plus[64], minus[64]; /* empty for none */
};

struct recipe recipe_for(size_t event, const struct machine *machine);
