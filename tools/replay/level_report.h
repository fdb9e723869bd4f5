/* How closely a replay followed its profile, as text. */
#pragma once

#include "load_run/sweep.h"

/* Target against result for each event, and the level's power. */
void sweep_print_last_level(FILE *stream, const struct sweep *sweep);

/* Over all levels, if the original's power is known. */
void sweep_print_power_error(FILE *stream, const struct sweep *sweep);
