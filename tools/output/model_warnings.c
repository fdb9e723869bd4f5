#include "output/model_warnings.h"

#define LEAST_EXTRAPOLATED_PCT 10

static const char *name_of(const struct platform *platform)
{
    return *platform->processor ? platform->processor : "an unknown processor";
}

void warn_of_other_processor(json_t *warnings, const struct power_model *model,
                             const struct platform *platform)
{
    if (!same_processor(&model->platform, platform))
        json_append_printf(warnings,
                           "the power model was fitted on another processor (%s, and this is %s), "
                           "so its range is widened",
                           name_of(&model->platform), name_of(platform));
}

void warn_of_extrapolation(json_t *warnings, const struct power_model *model,
                           const struct extrapolation *count)
{
    static const struct {
        double scale;
        const char *unit;
    } shown[POWER_INPUTS] = {
        [INPUT_BUSY] = {1, "%"},
        [INPUT_CLOCK] = {1, " MHz"},
        [INPUT_INSTRUCTIONS] = {1e-6, " million a second on each CPU"},
        [INPUT_CACHE_MISSES] = {1e-3, " thousand a second on each CPU"},
    };
    for (int input = 0; input < POWER_INPUTS && count->samples > 0; input++) {
        double outside_pct = 100 * (double)count->outside[input] / (double)count->samples;
        if (outside_pct >= LEAST_EXTRAPOLATED_PCT)
            json_append_printf(
                warnings,
                "in %.0f%% of the samples, the power model was used outside the range of %s that "
                "it "
                "was fitted to (%.0f to %.0f%s), so its error may be larger than stated",
                outside_pct, input_names[input].words, model->seen[input].low * shown[input].scale,
                model->seen[input].high * shown[input].scale, shown[input].unit);
    }
}
