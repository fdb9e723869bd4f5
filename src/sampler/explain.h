#pragma once

#include "sampler/lane.h"

/* Why `name` is missing or has no value, and what would help. */
void explain_absence(const struct catalog *catalog, const struct open_source *sources, size_t count,
                     const char *name, char *text, size_t size);
