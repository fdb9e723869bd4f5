#pragma once

#include "load/profile.h"

/* Like prony_load_profile(), for a profile already read. `level_pct` replaces the level in the
 * options, and may be 0 for idle. */
int load_replay(const struct load_profile *profile, double level_pct,
                const struct prony_load_options *options, struct prony_load **load);
