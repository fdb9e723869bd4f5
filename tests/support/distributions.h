/* Seeded random numbers for simulations. */
#pragma once

#include "support/check.h"

#include <math.h>

/* Between 0 and 1, both excluded. */
static inline double uniform(void)
{
    return ((double)(next_random() >> 11) + 0.5) / 0x1p53;
}

static inline double normal(void)
{
    return sqrt(-2 * log(uniform())) * cos(2 * M_PI * uniform());
}
