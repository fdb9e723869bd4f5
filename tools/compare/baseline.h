/* Whether a saved comparison can judge this one. A gate that cannot tell must not pass. */
#pragma once

#include "compare/comparison.h"

/* Before the runs, and after verdict_against_baseline(). */
int baseline_check_commands(const struct comparison *comparison, const char *path);
int baseline_check_verdict(const struct comparison *comparison, const char *path);
