/* The best readings that the probes have taken, which stand for a quiet machine. They are kept for
 * each user until the next boot, so that a neighbour that started first is not taken for normal. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Returns their age. They are all 0 where none are remembered, or another number of them. */
int64_t quiet_levels_load(const char *name, double *levels, size_t count);
void quiet_levels_save(const char *name, const double *levels, size_t count);
