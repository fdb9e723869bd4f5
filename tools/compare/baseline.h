/* Checks that a baseline is comparable, so that an inconclusive regression check does not pass. */
#pragma once

#include "compare/comparison.h"

/* Call the first before the runs, and the second after comparison_test_baseline(). */
int baseline_check_commands(const struct comparison *comparison, const char *path);
int baseline_check_result(const struct comparison *comparison, const char *path);
