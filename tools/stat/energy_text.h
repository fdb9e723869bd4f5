/* The rows of stat's report for energy, GPUs and carbon. */
#pragma once

#include "output/table.h"

void add_energy_rows(struct text_table *table, const struct figures *figures);
