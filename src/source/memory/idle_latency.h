/* The last known uncontended memory latency. It is kept between runs until the next boot, so that a
 * noisy neighbour that started before us is not taken for the baseline. */
#pragma once

#include <stdint.h>

/* 0 where none is remembered. */
double idle_latency_load(void);
void idle_latency_save(double ns);

/* The baseline drifts up with age, so that it adapts within hours to a move to slower memory. */
double idle_latency_aged(double ns, int64_t age_ns);
