/* The reports of prony replay, as text and as HTML. */
#pragma once

#include "load_run/sweep.h"

/* Target against result for each event, and the level's energy. */
void sweep_print_last_level(FILE *stream, const struct sweep *sweep);

/* Prints the final summary: a table of the levels, the power error and the warnings. */
void sweep_print_summary(FILE *stream, const struct sweep *sweep);

/* One self-contained page of HTML: efficiency and power against the level, and their table. */
void sweep_write_page(FILE *stream, const struct sweep *sweep);
