#pragma once

#include "sampler/source_group.h"

/* Why `name` is missing or has no value, and what would help. */
void explain_absence(const struct catalog *catalog, const struct open_source *sources, size_t count,
                     const char *name, char *text, size_t size);

/* Of a source that did not open: its reason and remedy, and how well worth telling they are. */
void explain_failure(const struct source_context *context, char *text, size_t size);
int failure_priority(const struct source_context *context);
