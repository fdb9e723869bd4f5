#pragma once

#include "arch/kernels.h"

static inline bool kernels_are_usable(const struct kernels *set)
{
    return !set->is_usable || set->is_usable();
}

/* Finds the kernels for "c", "asm", "simd" or an instruction set's name. NULL selects `preferred`,
 * or C if this architecture lacks it. */
int variant_choose(const char *variant, const char *preferred, const struct kernels **kernels);
