#pragma once

#include "compare/comparison.h"

#define CLOCK_WORTH_TELLING 0.25 /* of the gap */

/* What a reader of the verdict should also know, as a list of sentences. Release it. */
json_t *caveats_of(const struct comparison *comparison);
