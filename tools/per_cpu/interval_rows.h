/* Rows at a fixed interval, from a sampler of our own, for boost, temp and hot. */
#pragma once

#include "client/accumulator.h"
#include "client/connection.h"
#include "output/table.h"

struct row_schedule {
    int64_t interval_ns;
    uint64_t count; /* 0 for no end */
};

/* Reads "[interval [count]]" over the defaults in `schedule`. An interval alone means no end. */
int row_schedule_parse(char **operands, struct row_schedule *schedule);

struct interval_rows {
    struct connection connection;
    struct board_accumulator frames;
    int64_t interval_ns; /* as asked, unless a source is slower */
    int64_t due_ns;
};

/* Takes the first frame. The machine, which may be NULL, and the globs must outlive the rows. */
int interval_rows_open(struct interval_rows *rows, const struct machine *machine,
                       const char *const *globs, int64_t interval_ns);
void interval_rows_close(struct interval_rows *rows);

/* Waits out the next interval, which `frames` then covers. */
void interval_rows_advance(struct interval_rows *rows);

/* NULL where there is no such meter. */
const struct meter_summary *interval_rows_find(const struct interval_rows *rows, struct scope scope,
                                               const char *quantity);

/* Leaves the reason and the remedy for a meter's absence as the error, and gives -ENODATA. */
int interval_rows_explain(const struct interval_rows *rows, struct scope scope,
                          const char *quantity, const char *what);

/* A dash where the value is unknown. */
struct value_text format_fixed(double value, int decimals, const char *suffix);

/* A streamed table in the layout that scripts rely on: one blank between columns, and no colour. */
struct text_table script_table(FILE *stream, const struct table_column *columns, size_t count);

/* Adds the time, prints the row on one line, and releases it. */
void print_json_row(FILE *stream, json_t *row);
