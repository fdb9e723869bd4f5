#pragma once

#include "load/profile.h"

/* prony_load_profile(), for a profile that has been read. The level may be 0, which is idleness;
 * that of the options is ignored. */
int load_replay(const struct load_profile *profile, double level_pct,
                const struct prony_load_options *options, struct prony_load **load);
