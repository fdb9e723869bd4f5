#pragma once

#include "arch/kernels.h"

/* The kernels for c, asm, simd or an instruction set's name. NULL takes `usual`, or C where this
 * processor family has no such thing. */
int variant_choose(const char *variant, const char *usual, const struct kernels **kernels);
