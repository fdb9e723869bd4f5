/* Builds one level of a load profile from a trace. */
#pragma once

#include "load/profile.h"
#include "load_capture/trace.h"

/* Whether build_profile() may use this meter. */
bool is_input_meter(const char *name);

/* Appends messages to the array `warnings`, unless it is NULL. Free the level's steps. */
int build_profile(const struct load_trace *trace, struct load_level *level, json_t *warnings);
