#pragma once

#include "board/ring.h"

/* A frame's time; 0 if the ring does not hold it. */
int64_t ring_time_of(const struct ring *ring, uint64_t sequence);

/* The last frame of `time_ns` or earlier; one before the oldest if they are all later. */
uint64_t ring_search(const struct ring *ring, int64_t time_ns);
