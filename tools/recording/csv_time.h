/* The time of each row of a table. */
#pragma once

#include "recording/reader_cells.h"
#include "recording/reader_time.h"

enum { NO_COLUMN = -1 };

/* Set the first group of fields, and zero the rest. A copy can read ahead. */
struct time_column {
    int index, date_index; /* the second is NO_COLUMN unless the date has a column of its own */
    double unit_s;         /* of a number; 0 infers it from the first row */
    char decimal_mark;
    enum date_order date_order;

    bool started, is_numeric;
    bool may_be_days; /* the numbers were taken for seconds, but look like a spreadsheet's dates */
    double origin_s;  /* time 0, in seconds since 1970; NAN where the rows do not say */
    double epoch;     /* subtracted from each number */
    struct timestamp stamp;
    double time_s; /* of the last row */
};

/* Returns 1 and sets `time_s`, 0 for a row with no time, or a negative errno for an ambiguous one.
 */
int time_column_read(struct time_column *column, const struct cells *row);

/* Whether the cell is a number or a date, in any locale. */
bool is_time_cell(const char *cell);
