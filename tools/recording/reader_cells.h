/* The cells of a line, and the numbers in them, as programs and spreadsheets write them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define DELIMITERS "\t;,|"

/* Start it zeroed, and free `items`. */
struct cells {
    char **items;
    size_t count, capacity;
};

/* Splits in place, unquoting and trimming, and drops empty cells at the end. A blank as the
 * delimiter stands for any run of blanks. */
void cells_split(struct cells *cells, char *line, char delimiter);

/* Empty past the last one. */
static inline const char *cell_at(const struct cells *cells, size_t index)
{
    return index < cells->count ? cells->items[index] : "";
}

/* '.' or ',' where some number in these rows can be read only one way; else 0. */
char decimal_mark_of(const char *rows, char delimiter);

/* Reads the number that begins a cell, skipping separators of thousands. Returns what follows it,
 * or NULL where there is no number. A `decimal_mark` of 0 allows a point, and no comma at all. */
const char *cell_number(const char *cell, char decimal_mark, double *value);

/* Whether it is empty, or a usual word for unknown. */
bool cell_is_unknown(const char *cell);
