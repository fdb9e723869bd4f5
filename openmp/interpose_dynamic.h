/* OpenMP's dynamic adjustment of teams is off by default, but `prony throttle` may still change
 * team sizes. An explicit OMP_DYNAMIC or omp_set_dynamic() is obeyed. */
#pragma once

#include "runtime.h"

#include <stdbool.h>

bool team_may_shrink(const struct omp_runtime *runtime);
