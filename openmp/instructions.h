/* Measures a team's progress with the PMU, for code that has no barriers, loop chunks or tasks. */
#pragma once

#include "packing.h"

struct instruction_counters;

/* Gives the calling thread a descriptor table of its own, so that the program can neither see nor
 * close the counters. Returns NULL if it cannot. */
struct instruction_counters *instructions_open(unsigned max_threads);
void instructions_close(struct instruction_counters *counters);

/* The team's progress since the last call, in instructions. Spinning is not progress, and neither
 * is anything that could not be counted, so the result may be 0. */
double instructions_progress(struct instruction_counters *counters, const struct packing *packing);
