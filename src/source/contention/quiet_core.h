/* Learns how many additions a core completes in a cycle while its SMT sibling is idle. */
#pragma once

struct quiet_core {
    double level; /* 0 until one is known */

    /* The latest readings that agree with each other. */
    double streak_low, streak_high;
    int streak_length;
};

/* From a remembered level and the core's number of integer ALUs; either may be 0. */
struct quiet_core quiet_core_start(double remembered, unsigned integer_alus);

void quiet_core_add(struct quiet_core *quiet, double adds_per_cycle);

/* 0 for a reading from a quiet core, 1 for one from a shared core, and between where it is unclear.
 * How far a reading falls says little: a sibling that waits for memory leaves the ALUs free, but
 * still takes its part of the core's caches and queues. */
double quiet_core_sharing(const struct quiet_core *quiet, double adds_per_cycle);
