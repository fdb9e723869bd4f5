/* Significance tests. The overall false-positive rate is divided among all interim looks (alpha
 * spending) and all pairs of commands (Bonferroni correction). */
#pragma once

#include "compare/comparison.h"

enum { CONFIDENCE_PCT = 99, DEFAULT_ROUNDS = 200 };

/* Start it zeroed. */
struct alpha_budget {
    double spent;
    double of_last_look; /* if that look ended the benchmark; otherwise 0 */
};

/* Call after each round. Returns whether one command is already clearly better than the rest or,
 * against the first command, whether each is clearly on one side of the tolerance. */
bool comparison_can_stop_early(struct comparison *comparison, struct alpha_budget *budget);

/* Finds the best command, and compares each of the others with it, and with the first if asked. */
void comparison_conclude(struct comparison *comparison, const struct alpha_budget *budget);

/* Compares each command with its baseline. */
void comparison_test_baseline(struct comparison *comparison);

double tolerated_ratio(const struct comparison *comparison);

/* Whether any command is worse beyond the tolerance. */

bool comparison_has_regression(const struct comparison *comparison);

/* Check that the baseline is comparable, so that an inconclusive regression check does not pass.
 * Call the first before the runs, and the second after the tests. `path` names the baseline. */
int baseline_check_commands(const struct comparison *comparison, const char *path);
int baseline_check_result(const struct comparison *comparison, const char *path);

static inline bool is_significant(struct interval ratio)
{
    return ratio.low > 1 || ratio.high < 1;
}
