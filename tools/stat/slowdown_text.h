/* The parts of stat's report that come from the probes. */
#pragma once

#include "base/text_table.h"
#include "measure/run_report.h"

/* The cmd.* figures that these functions show, for a list of words. */
#define SLOWDOWN_QUANTITIES                                                                        \
    "adjusted_cpu_estimate_s slowdown_estimate_pct core_slowdown_estimate_pct "                    \
    "cache_slowdown_estimate_pct memory_slowdown_estimate_pct clock_slowdown_estimate_pct"

/* Each adds one row to a report table, or none if the run has no such figure. */
void add_adjusted_cpu_row(struct text_table *table, const struct run_report *report);
void add_clock_row(struct text_table *table, const struct run_report *report);
void add_memory_latency_row(struct text_table *table, const struct run_report *report);

/* One line on how much the machine slowed the run, and why; nothing if that is unknown. */
void print_slowdown(FILE *stream, const struct run_report *report);
