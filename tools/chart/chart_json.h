/* Timelines as JSON: the summary that scripts get, and with the points too, what the page draws. */
#pragma once

#include "chart/timeline.h"

json_t *document_of(struct timeline *const *timelines, size_t count, bool with_points);
