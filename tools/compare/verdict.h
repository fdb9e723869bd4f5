/* What the runs prove. Every chance to be wrong, over all the looks and all the pairs of commands,
 * is paid for from one budget. */
#pragma once

#include "compare/comparison.h"

enum { CONFIDENCE_PCT = 99, DEFAULT_ROUNDS = 200 };

/* Start it zeroed. */
struct risk_account {
    double spent;
    double of_last_look; /* if that one settled it; else 0 */
};

/* Call after each round, to stop early: whether one command is already well ahead of the rest. */
bool verdict_is_clear(struct comparison *comparison, struct risk_account *account);

/* Finds the leader, and contrasts each command with it. */
void verdict_reach(struct comparison *comparison, const struct risk_account *account);

/* The same command in the baseline; or its only one, for our only one; or NULL. */
const struct contender *verdict_counterpart(const struct comparison *comparison,
                                            const struct contender *contender);

/* Contrasts each command with its counterpart. Gives whether any is worse beyond the tolerance. */
bool verdict_against_baseline(struct comparison *comparison);

static inline bool is_real(struct interval ratio)
{
    return ratio.low > 1 || ratio.high < 1;
}
