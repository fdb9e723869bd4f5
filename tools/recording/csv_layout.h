/* What the first rows of a table show about its columns: which of them tell series apart, and which
 * are running totals. */
#pragma once

#include "recording/csv_header.h"
#include "recording/csv_time.h"

enum { MAX_KEYS = 8 };

struct csv_preview {
    char *text;
    struct preview_row {
        struct cells cells;
        double time_s;
        size_t series;
    } * rows;
    size_t count;
    char decimal_mark;
};

/* The columns whose values say which series a row belongs to. */
struct csv_keys {
    size_t columns[MAX_KEYS], count;
    size_t rotation; /* without such columns: so many series take turns; else 0 */
};

/* Takes over `text`, which is lines of rows, and keeps those that have a time, up to any other
 * header. */
void preview_open(struct csv_preview *preview, char *text, const struct csv_header *header,
                  struct time_column time);
void preview_close(struct csv_preview *preview);

/* Follows the --key options if there are any. Fails where the rows seem to be of several things,
 * and nothing says which is which. */
int preview_find_keys(struct csv_preview *preview, const struct cells *names,
                      const struct time_column *time, const char *const *given,
                      struct csv_keys *keys);

/* How often a column rises and falls from one row of a series to the next. */
struct column_trend {
    size_t rises, falls, numbers;
    double sum;
};

/* Call these after preview_find_keys(). The step is 0 where the first series has only one row. */
double preview_first_step_s(const struct csv_preview *preview);
struct column_trend preview_trend(const struct csv_preview *preview, size_t column);
