/* How a program's regions reach the `prony stat` that runs it. */
#pragma once

/* The variable holds a path to a memory file of this name, which takes a line of JSON from each
 * process. */
#define HANDOVER_VARIABLE "PRONY_REGION_SINK"
#define HANDOVER_FILE     "prony-regions"

/* Runs at exit. */
void hand_over_regions(void);
