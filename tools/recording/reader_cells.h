/* The cells of a line, and the numbers in them, as programs and spreadsheets write them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define DELIMITERS "\t;,|"

/* Start it zeroed, and free `items`. */
struct cells {
    char **items;
    size_t count, capacity;
    size_t width; /* the count with the empty cells at the end */
};

/* Splits in place, unquoting and trimming, and drops empty cells at the end. A blank as the
 * delimiter stands for any run of blanks. */
void cells_split(struct cells *cells, char *line, char delimiter);

/* A new line that splits into the same cells. */
char *cells_join(const struct cells *cells, char delimiter);

/* Empty past the last one. */
static inline const char *cell_at(const struct cells *cells, size_t index)
{
    return index < cells->count ? cells->items[index] : "";
}

/* '.' or ',' by the numbers in these rows that can be read only one way; else 0. */
char decimal_mark_of(const char *rows, char delimiter);

/* Reads the number that begins a cell, skipping separators of thousands. Returns what follows it,
 * or NULL where there is no number. A `decimal_mark` of 0 allows a point, and no comma at all. */
const char *cell_number(const char *cell, char decimal_mark, double *value);

/* The error for a number such as 1,234 in a file that does not show its decimal mark. */
int fail_ambiguous_comma(const char *cell);

/* Reads yes, true or on as 1, and their opposites as 0. */
bool cell_boolean(const char *cell, double *value);

/* Whether it is empty, or a usual word for unknown. */
bool cell_is_unknown(const char *cell);
