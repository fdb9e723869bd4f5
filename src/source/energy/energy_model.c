#include "source/energy/energy_model.h"

#include "base/number.h"
#include "base/text.h"
#include "source/energy/default_curve.h"
#include "source/energy/model_file.h"

#include <stdlib.h>

enum { MAX_WATTS = 1000 };

static const char *use_fitted(struct energy_model *model, const struct platform *platform,
                              const struct power_model *fitted)
{
    model->power = *fitted;
    model->is_fitted = true;
    if (same_processor(platform, &fitted->platform))
        return fitted->is_of_packages ? "fitted to packages and DRAM:" : "fitted to wall power:";

    /* Its own errors say nothing about another processor. */
    struct bounds widest = default_ranges[TDP_OF_ANY_PROCESSOR];
    for (size_t i = 0; i < fitted->curve_count; i++) {
        struct bounds *range = &model->power.curves[i].range;
        *range = (struct bounds){fmin(range->low, widest.low), fmax(range->high, widest.high)};
    }
    return "fitted on another processor:";
}

/* Nothing has checked the user's figures, so their range is never narrower than the built-in's. */
static const char *use_watts(struct power_curve *curve, struct tdp tdp, struct watts watts)
{
    curve->range = default_ranges[tdp.basis == TDP_BY_NAME ? TDP_OF_SIMILAR_PROCESSORS : tdp.basis];
    for (int knot = 0; knot < CURVE_KNOTS; knot++)
        curve->watts[knot] = watts.idle + (watts.full - watts.idle) * curve_knots_pct[knot] / 100;
    return "your";
}

static const char *use_default(struct power_curve *curve, struct tdp tdp, size_t cpus)
{
    static const char *const grounds[TDP_BASES] = {
        [TDP_BY_NAME] = "by the processor's TDP:",
        [TDP_OF_SIMILAR_PROCESSORS] = "by the TDP of similar processors:",
        [TDP_OF_ANY_PROCESSOR] = "by an average processor's TDP:",
    };
    curve->range = default_ranges[tdp.basis];
    for (int knot = 0; knot < CURVE_KNOTS; knot++)
        curve->watts[knot] = watts_per_tdp[knot] * tdp.watts / (double)cpus;
    return grounds[tdp.basis];
}

struct energy_model energy_model_of(const struct platform *platform,
                                    const struct model_choice *choice)
{
    struct energy_model model = {
        .power = {*platform, .curves[0].inputs = INPUT_BIT(INPUT_BUSY), .curve_count = 1}};
    struct power_curve *curve = model.power.curves;
    const char *whose;
    if (choice->fitted.curve_count > 0)
        whose = use_fitted(&model, platform, &choice->fitted);
    else if (choice->watts.full > 0)
        whose = use_watts(curve, tdp_of(platform), choice->watts);
    else
        whose = use_default(curve, tdp_of(platform), platform->cpus);

    model.watts = (struct watts){curve->watts[0], curve->watts[CURVE_KNOTS - 1]};
    model.low = curve->range.low;
    model.high = curve->range.high;

    /* In whole numbers, since the locale may not write a decimal point. */
    long idle = lround(model.watts.idle * 100), full = lround(model.watts.full * 100);
    text_format(model.basis, sizeof model.basis, "%s %ld.%02ld to %ld.%02ld W per CPU", whose,
                idle / 100, idle % 100, full / 100, full % 100);
    return model;
}

struct energy_model energy_model_for(const struct machine *machine,
                                     const struct model_choice *choice)
{
    struct platform platform = platform_of(machine);
    return energy_model_of(&platform, choice);
}

int parse_watts(const char *text, struct watts *watts)
{
    const char *rest = text;
    if (!scan_double(&rest, &watts->idle) || *rest != ':' ||
        !parse_double(rest + 1, &watts->full) || watts->idle < 0 || watts->full <= 0 ||
        watts->full < watts->idle || watts->full > MAX_WATTS)
        return fail(-EINVAL,
                    "'%s' is not IDLE:FULL, the watts for each CPU, such as 0.5:2.1 "
                    "(IDLE <= FULL <= %d)",
                    text, MAX_WATTS);
    return 0;
}

int model_choice_from_environment(struct model_choice *choice)
{
    const char *path = secure_getenv("PRONY_MODEL"), *watts = secure_getenv("PRONY_WATTS");
    *choice = (struct model_choice){0};
    if (path && *path)
        return model_file_read(&choice->fitted, path);
    return watts && *watts ? parse_watts(watts, &choice->watts) : 0;
}
