/* From a trace to one level of a load profile. */
#pragma once

#include "load/profile.h"
#include "load_capture/trace.h"

/* Whether distil() may have a use for this meter. */
bool is_ingredient(const char *name);

/* Adds sentences to the array `warnings`. Free the level's steps. */
int distil(const struct trace *trace, struct load_level *level, json_t *warnings);
