#include "source/contention/quiet_core.h"

#include <math.h>

/* One reading can be too high, if its clock was timed too slow. Several in a row seldom are. */
enum { STREAK = 5 };
#define AGREEMENT 0.02

/* The loop's branch takes an ALU too, and the scheduler does not fill every one in every cycle. */
#define ALU_EFFICIENCY 0.9

/* Readings of a quiet core fall this far short of the best streak. */
#define MARGIN 0.03

struct quiet_core quiet_core_start(double remembered, unsigned integer_alus)
{
    return (struct quiet_core){.level = fmax(remembered, ALU_EFFICIENCY * integer_alus)};
}

void quiet_core_add(struct quiet_core *quiet, double adds_per_cycle)
{
    quiet->streak_low = fmin(quiet->streak_low, adds_per_cycle);
    quiet->streak_high = fmax(quiet->streak_high, adds_per_cycle);
    if (quiet->streak_high > (1 + AGREEMENT) * quiet->streak_low) {
        quiet->streak_low = quiet->streak_high = adds_per_cycle;
        quiet->streak_length = 0;
    }
    if (quiet->streak_length < STREAK)
        quiet->streak_length++;
    if (quiet->streak_length == STREAK)
        quiet->level = fmax(quiet->level, quiet->streak_low);
}

double quiet_core_lost_share(const struct quiet_core *quiet, double adds_per_cycle)
{
    double expected = (1 - MARGIN) * quiet->level;
    return adds_per_cycle < expected ? 1 - adds_per_cycle / expected : 0;
}
