#pragma once

#include "throttle/team_results.h"

/* Fills in each region's function, file and line from its symbols and debug information. */
void team_results_symbolize(struct team_results *regions);
