/* The attribution table as sorted rows of text, for `ps` and `top`. */
#pragma once

#include "attribution/attribution_table.h"
#include "output/format.h"

enum usage_column {
    USAGE_CPU,
    USAGE_ENERGY,
    USAGE_WAIT,
    USAGE_THROTTLED,
    USAGE_MEMORY,
    USAGE_COLUMNS
};

extern const struct usage_column_names {
    const char *name, *heading;
} usage_columns[USAGE_COLUMNS];

/* Exactly one of `cgroup` and `process` is set. */
struct usage_row {
    const struct resource_usage *usage;
    const struct cgroup_entry *cgroup;
    const struct process_entry *process;
    bool has_ended;
};

/* Valid until the next scan. Free `items`. */
struct usage_rows {
    struct usage_row *items;
    size_t count;
};

/* The highest first, and the unknown last. */
struct usage_rows cgroup_rows(const struct attribution_table *table, enum usage_column order);
struct usage_rows process_rows(const struct attribution_table *table, enum usage_column order);

/* Of a cgroup, or of the one in which a process is counted; empty if that is unknown. */
const char *row_cgroup_path(const struct usage_row *row);

double usage_value(const struct resource_usage *usage, enum usage_column column);

/* Times are percentages of the table's period, and energy is a mean power. "-" if it is unknown. */
struct value_text usage_cell(const struct attribution_table *table,
                             const struct resource_usage *usage, enum usage_column column);

/* The energy of all that is neither idle nor in a row of cgroup_rows(). */
double unattributed_energy_j(const struct attribution_table *table);

struct power_summary {
    char text[160];
};

/* "power ~4.6 W: services ~3.0, idle ~1.5, unattributed ~0.1" */
struct power_summary summarise_power(const struct attribution_table *table);
