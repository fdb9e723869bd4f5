/* A counter of another process's board, read at times of our own choosing. */
#pragma once

#include "board/meter.h"

/* What to assume of the frame that a time falls in. A measurement's ends are where the load
 * changes, so the part of the frame outside it is taken to be like the neighbouring frame outside:
 * a straight line would credit some of the run's energy to the quiet around it. */
enum interpolation { AT_START, WITHIN_RUN, AT_END };

/* The counter's word at that time; WORD_UNKNOWN if the ring has no known frames around it. */
uint64_t counter_at(const struct prony_meter *meter, int64_t time_ns, enum interpolation moment);
