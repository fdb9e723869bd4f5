#pragma once

#include "client/connection.h"

#define TOP_MIN_INTERVAL (100 * MILLISECOND)
#define TOP_MAX_INTERVAL (60 * SECOND)

/* Redraws the screen at each interval until the user quits. */
int run_top_screen(const struct source_options *sources, int64_t interval_ns);
