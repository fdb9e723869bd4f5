/* Writes a sweep in the format that efficiency/result.h reads. */
#pragma once

#include "load_run/sweep.h"

struct profile_id {
    char text[17];
};

/* A hash of what the profile asks for, whatever its name, layout, order of keys and comments. */
struct profile_id profile_id_of(const struct load_profile *profile);

/* Lacks the figures that replay_result_add_scores() derives. */
json_t *sweep_to_json(const struct sweep *sweep);
