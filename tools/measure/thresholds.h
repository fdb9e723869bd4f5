/* Where a measurement counts as disturbed. docs/stat.md lists these for users. */
#pragma once

#define CLOCK_SHIFT_SHARE 0.10 /* of the highest clock */
#define STEAL_SHARE       0.05 /* of the CPU time that was asked for */
#define STALL_PCT         5.0  /* of the time, waiting for reclaim or swap */
#define CONTENDED_PCT     30.0 /* of a load's time, spent waiting */
#define SHARED_CORE_PCT   50.0 /* of the busy time, beside a busy SMT sibling */
#define SLOWDOWN_PCT      2.5  /* of a load, beside a neighbour */

/* The kernel counts busy and steal time in ticks, which say little about a shorter run. */
#define SHORTEST_JUDGED_S 0.2
