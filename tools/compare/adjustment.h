/* Adjusts CPU time for the state of the machine, by analysis of covariance on the probes' readings.
 *
 * A command can move a reading itself, and adjusting for that would excuse a real slowdown. So
 * every reading may explain the scatter among one command's runs, but a difference between two sets
 * of runs is adjusted only for readings that the commands did not move. */
#pragma once

#include "compare/comparison.h"

struct adjustment {
    enum adjustment_obstacle obstacle;
    double *from, *to;  /* the logarithm of each run's adjusted CPU time, or NAN */
    double shift;       /* by how much the machine raised that of `to` over that of `from` */
    double shift_error; /* the standard error of that */
};

/* Whether enough of its runs have readings. */
bool can_adjust(const struct candidate *candidate);

/* Adjusts both to the same state of the machine, unless there is an obstacle. */
struct adjustment adjust_pair(const struct candidate_pair *pair);
void adjustment_free(struct adjustment *adjustment);

/* Fills in the series METRIC_ADJUSTED: each run without the scatter that the readings explain, and
 * with `shift` taken from its logarithm. */
void candidate_adjust(struct candidate *candidate, double shift);
