/* OpenMP's dynamic adjustment of teams is off by default, and `prony throttle` is the user's leave
 * to adjust them all the same. A program or a user that has set it either way is obeyed. */
#pragma once

#include "runtime.h"

#include <stdbool.h>

bool team_may_shrink(const struct runtime *runtime);
