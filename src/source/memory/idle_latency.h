/* The latency of memory when it was last seen quiet. It is kept between runs, until the next boot,
 * so that a neighbour who was there before us does not pass for normal. */
#pragma once

#include <stdint.h>

/* 0 where none is remembered. */
double quiet_level_load(void);
void quiet_level_save(double ns);

/* The level drifts up as it ages, so that a move to slower memory is forgiven within hours. */
double quiet_level_aged(double ns, int64_t age_ns);
