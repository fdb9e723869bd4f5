/* Timelines as JSON: the summary that scripts get, and with the points too, what the page draws. */
#pragma once

#include "chart/timeline.h"

json_t *chart_document(struct timeline *const *timelines, size_t count, bool with_points);
