#pragma once

#include "per_cpu/interval_rows.h"

/* Prints a CPU's base clock and turbo table, and then a row of its real clock for each interval.
 * A failed write ends it, and stays in the stream's error flag. */
int show_boost(FILE *stream, const struct machine *machine, const struct cpu *cpu,
               struct row_schedule schedule, bool json);
