/* A source of memory's latency as the program meets it. The usual probe is too seldom to tell one
 * function from the next, and runs on any CPU: on a neighbour's, it pauses the very traffic that
 * it should see. This one follows the program. */
#pragma once

#include "source/source.h"

struct source near_probe_every(int64_t period_ns);

/* From any thread. */
void near_probe_follow(unsigned cpu);
