/* A column of temperatures for each CPU, which temp and hot both print. */
#pragma once

#include "per_cpu/interval_rows.h"

struct temperature_column {
    const struct cpu *cpu;
    char label[16];
    const struct meter_summary *temp; /* NULL where it has no sensor */
    uint64_t status;                  /* THERM_STATUS, for hot; 0 where it cannot be read */
};

struct temperature_table {
    struct interval_rows rows;
    struct temperature_column *columns, *end;
    struct table_column *layout; /* a spare leading column, and then the CPUs' */
};

/* The globs must take in every temperature. Fails, and says why, where there is none. */
int temperature_table_open(struct temperature_table *table, const char *const *globs,
                           int64_t interval_ns);
void temperature_table_close(struct temperature_table *table);

/* The meter of the smallest part of the machine that holds this CPU, or NULL. */
const struct meter_summary *nearest_meter(const struct interval_rows *rows, const struct cpu *cpu,
                                          const char *quantity);

/* NAN where no CPU has a reading. The second then leaves the reason as the error. */
double temperature_average_c(const struct temperature_table *table);
int temperature_explain(const struct temperature_table *table);

json_t *temperature_column_to_json(const struct temperature_column *column);

/* A column for each CPU, after `lead` unless that has no heading. */
struct text_table temperature_text_table(FILE *stream, struct temperature_table *table,
                                         struct table_column lead);

/* Ends the row with each CPU's temperature. */
void temperature_add_cells(struct text_table *text, const struct temperature_table *table);
