#pragma once

#include "prony/load.h"

/* Finds the x >= 0 that minimises |a x - b|. `a` has `size` rows and columns. */
void nonnegative_least_squares(size_t size, const double a[][PRONY_MAX_EVENTS], const double *b,
                               double *x);
