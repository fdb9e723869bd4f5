/* A column of temperatures for each CPU, which temp and hot both print. */
#pragma once

#include "per_cpu/ticker.h"

struct heat_column {
    const struct cpu *cpu;
    char label[16];
    const struct meter_summary *temp; /* NULL where it has no sensor */
    uint64_t status;                  /* THERM_STATUS, for hot; 0 where it cannot be read */
};

struct heat_table {
    struct ticker ticker;
    struct heat_column *columns, *end;
    struct table_column *layout; /* a spare leading column, and then the CPUs' */
};

/* The globs must take in every temperature. Fails, and says why, where there is none. */
int heat_table_open(struct heat_table *table, const struct machine *machine,
                    const char *const *globs, int64_t interval_ns);
void heat_table_close(struct heat_table *table);

/* The meter of the smallest part of the machine that holds this CPU, or NULL. */
const struct meter_summary *nearest_meter(const struct ticker *ticker, const struct cpu *cpu,
                                          const char *quantity);

/* NAN where no CPU has a reading. The second then leaves the reason as the error. */
double heat_average_c(const struct heat_table *table);
int heat_explain(const struct heat_table *table);

json_t *heat_column_to_json(const struct heat_column *column);

/* A column for each CPU, after `lead` unless that has no heading. */
struct text_table heat_text_table(FILE *stream, struct heat_table *table, struct table_column lead);

/* Ends the row with each CPU's temperature. */
void heat_add_temperatures(struct text_table *text, const struct heat_table *table);
