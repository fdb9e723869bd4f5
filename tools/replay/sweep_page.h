#pragma once

#include "load_run/sweep.h"

/* One page of HTML with no script: efficiency and power against the level, and their table. */
void sweep_write_page(FILE *stream, const struct sweep *sweep);
