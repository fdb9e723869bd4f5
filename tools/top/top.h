#pragma once

#include "live/watch.h"

#define TOP_SHORTEST_INTERVAL (100 * MILLISECOND)
#define TOP_LONGEST_INTERVAL  (60 * SECOND)

/* Shows the machine on the terminal, anew at each interval, until the user leaves. */
int run_top_screen(const struct source_options *sources, int64_t interval_ns);
