/* A recording's main figures, and which meters each of them comes from. */
#pragma once

#include "chart/timeline.h"

/* An object of figures by name. Each has its `value`, `unit`, `label` and `meters`, and the `rule`
 * that combines those meters, which the page applies again to the stretch that it shows. */
json_t *summary_to_json(const struct timeline *timeline);

/* Adds a warning that names the gaps which the figures leave out, if there are any. */
void summary_warn_of_gaps(struct timeline *timeline);
