#include "base/error.h"
#include "load/profile.h"

#include <math.h>
#include <stdlib.h>

struct load_step load_level_mean(const struct load_level *level)
{
    struct load_step mean = {0};
    for (const struct load_step *step = level->steps; step < level->steps + level->step_count;
         step++) {
        mean.seconds += step->seconds;
        for (size_t i = 0; i < LOAD_QUANTITIES; i++)
            mean.rates[i] += step->rates[i] * step->seconds;
    }
    for (size_t i = 0; i < LOAD_QUANTITIES; i++)
        mean.rates[i] /= mean.seconds;
    return mean;
}

static struct load_step mean_between(const struct load_level *below, const struct load_level *above,
                                     double level_pct)
{
    struct load_step mean = load_level_mean(below), upper = load_level_mean(above);
    for (size_t i = 0; i < LOAD_QUANTITIES; i++) {
        if (below == above)
            mean.rates[i] *= level_pct / below->level_pct;
        else
            mean.rates[i] += (upper.rates[i] - mean.rates[i]) * (level_pct - below->level_pct) /
                             (above->level_pct - below->level_pct);
    }
    return mean;
}

int load_level_at(const struct load_profile *profile, double level_pct, struct load_level *level)
{
    const struct load_level *above = profile->levels;
    while (above->level_pct < level_pct && above + 1 < profile->levels + profile->level_count)
        above++;
    const struct load_level *below =
        above > profile->levels && above->level_pct > level_pct ? above - 1 : above;
    const struct load_level *nearest =
        level_pct - below->level_pct < above->level_pct - level_pct ? below : above;

    *level = *nearest;
    level->level_pct = level_pct;
    level->power_w = nearest->level_pct == level_pct ? nearest->power_w : NAN;
    level->workers = above->workers;
    if (level_pct > above->level_pct)
        level->workers = (size_t)ceil((double)above->workers * level_pct / above->level_pct);
    if (!(level->steps = calloc(level->step_count, sizeof *level->steps)))
        return fail_no_memory();

    struct load_step current = load_level_mean(nearest),
                     wanted = mean_between(below, above, level_pct);
    for (size_t step = 0; step < level->step_count; step++) {
        level->steps[step].seconds = nearest->steps[step].seconds;
        for (size_t i = 0; i < LOAD_QUANTITIES; i++)
            level->steps[step].rates[i] =
                wanted.rates[i] *
                (current.rates[i] > 0 ? nearest->steps[step].rates[i] / current.rates[i] : 1);
    }
    return 0;
}
