#include "source/contention/quiet_core.h"

#include <math.h>

/* One reading can be too high, if its clock was timed too slow. Several in a row seldom are. */
enum { STREAK = 5 };
#define AGREEMENT 0.02

/* The loop's branch takes an ALU too, and the scheduler does not fill every one in every cycle. */
#define ALU_EFFICIENCY 0.85

/* How far a reading falls short of the level: at most on a quiet core, and at least on a shared
 * one. */
#define QUIET_SHORTFALL  0.035
#define SHARED_SHORTFALL 0.07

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

double quiet_core_sharing(const struct quiet_core *quiet, double adds_per_cycle)
{
    double shortfall = quiet->level > 0 ? 1 - adds_per_cycle / quiet->level : 0;
    return fmin(fmax((shortfall - QUIET_SHORTFALL) / (SHARED_SHORTFALL - QUIET_SHORTFALL), 0), 1);
}
