/* Warnings about a fitted power model. Each function appends any that apply to a JSON list. */
#pragma once

#include "output/json.h"
#include "source/energy/power_model.h"

void warn_of_other_processor(json_t *warnings, const struct power_model *model,
                             const struct platform *platform);
void warn_of_extrapolation(json_t *warnings, const struct power_model *model,
                           const struct extrapolation *count);
