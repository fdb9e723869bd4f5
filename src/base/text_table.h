/* Lays out text in columns, for the reports of the commands and of regions. Cells are sanitised,
 * and measured in terminal columns. No line ends in padding. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stdio.h>

/* A style is one of these escape sequences, or NULL. */
#define SGR_BOLD    "\033[1m"
#define SGR_DIM     "\033[2m"
#define SGR_GOOD    "\033[32m"
#define SGR_WARNING "\033[33m"
#define SGR_RESET   "\033[0m"

enum alignment {
    ALIGN_LEFT,
    ALIGN_RIGHT,
    ALIGN_NONE, /* not padded: the next cell follows at once */
    ALIGN_WRAP, /* only for the last column */
};

struct table_column {
    const char *heading; /* NULL in every column of a table without headings */
    enum alignment alignment;
    int min_width;
    const char *style;
};

struct text_table {
    FILE *stream;
    const struct table_column *columns;
    size_t column_count;
    int margin, gap, line_width;
    bool has_colour;
    bool is_streamed; /* prints each cell at once, so a wide one shifts the rest of its row */

    /* The rest starts as zero. */
    struct table_cell *cells;
    size_t cell_count, next_column;
    int cursor, start; /* after the margin: where the text so far ends, and the next cell starts */
    int overflow;      /* by how much wide cells have shifted this row */
    bool failed;
};

/* A NULL style takes the column's. */
void table_add_cell(struct text_table *table, const char *style, const char *format, ...)
    PRINTF_LIKE(3, 4);

/* Both add their strings as cells, and the second then ends the row. */
#define TABLE_ADD_CELLS(table, ...) table_add_cells(table, (const char *const[]){__VA_ARGS__, NULL})
#define TABLE_ADD_ROW(table, ...)   (TABLE_ADD_CELLS(table, __VA_ARGS__), table_end_row(table))
void table_add_cells(struct text_table *table, const char *const *texts);

/* Any columns that remain are empty. */
void table_end_row(struct text_table *table);

/* For a streamed table, which needs no table_finish(). */
void table_print_headings(struct text_table *table);

/* Prints the headings and rows, without the columns in which every cell is empty, and frees the
 * cells. Gives -ENOMEM if one could not be stored. */
int table_finish(struct text_table *table);
