/* The commands' tables. base/text_table.h has the functions that fill them. */
#pragma once

#include "base/array.h"
#include "base/text_table.h"
#include "output/figures.h"

/* A table that table_print() prints once every width is known. The array must outlive it. */
#define TABLE(stream, margin, columns) table_new(stream, margin, columns, LENGTH(columns), false)

/* A table whose rows are printed as they come, at the columns' minimum widths. */
#define STREAMED_TABLE(stream, margin, columns)                                                    \
    table_new(stream, margin, columns, LENGTH(columns), true)

struct text_table table_new(FILE *stream, int margin, const struct table_column *columns,
                            size_t count, bool is_streamed);
void table_print(struct text_table *table);

/* A table of results. Its columns are a label, a value, its spread between runs, and a remark. */
struct text_table report_table(FILE *stream);

/* Adds a row to a report table, unless the figure is NULL. */
void table_add_figure(struct text_table *table, const char *label, const struct figure *figure,
                      const char *remark_format, ...) PRINTF_LIKE(4, 5);

/* A line for each: name, value, and where it came from. */
void figures_print(FILE *stream, const struct figures *figures);
