#include "recording/csv_time.h"

#include "base/array.h"
#include "base/text.h"

#include <math.h>
#include <string.h>

bool is_time_cell(const char *cell)
{
    struct timestamp stamp;
    double value;
    const char *point = cell_number(cell, '.', &value), *comma = cell_number(cell, ',', &value);
    return (point && !*point) || (comma && !*comma) || timestamp_parse(cell, &stamp);
}

/* The magnitude of a Unix timestamp implies its unit. The first one becomes the origin. */
static void start_numbers(struct time_column *column, double number)
{
    static const double units_s[] = {1, 1e-3, 1e-6, 1e-9};
    for (size_t i = 0; i < LENGTH(units_s) && !column->unit_s; i++)
        if (number * units_s[i] >= 1e9 && number * units_s[i] < 4e9)
            column->unit_s = units_s[i];
    double dated_s = spreadsheet_day_utc_s(number);
    column->may_be_days = !column->unit_s && !isnan(dated_s);
    if (!column->unit_s)
        column->unit_s = 1;

    bool is_unix = number * column->unit_s >= 1e9;
    column->origin_s = column->unit_s == DAY_S ? dated_s : is_unix ? number * column->unit_s : NAN;
    column->epoch = isnan(column->origin_s) ? 0 : number;
    column->started = column->is_numeric = true;
}

static int read_stamp(struct time_column *column, const char *date, const char *cell)
{
    char dated[96];
    struct timestamp stamp;
    text_format(dated, sizeof dated, "%s %s", date, cell);
    if (!*cell || (!timestamp_parse(dated, &stamp) && !timestamp_parse(cell, &stamp)) ||
        !timestamp_settle_date(&stamp, column->date_order))
        return 0;
    if (!column->started) {
        column->started = true;
        column->origin_s = timestamp_utc_s(&stamp);
        column->stamp = stamp;
    }
    if (column->is_numeric ||
        (stamp.form == STAMP_UNDATED) != (column->stamp.form == STAMP_UNDATED))
        return 0;

    double step_s = timestamp_step_s(&column->stamp, &stamp);
    if (isnan(step_s))
        return fail(-EINVAL,
                    "'%s' may have its day or its month first; say which with --dates dmy or "
                    "--dates mdy",
                    text_trim(dated));
    if (stamp.form != STAMP_UTC)
        step_s = elapsed_in_local_step_s(column->origin_s + column->time_s, step_s);
    column->time_s += step_s;
    column->stamp = stamp;
    return 1;
}

int time_column_read(struct time_column *column, const struct cells *row)
{
    const char *cell = cell_at(row, (size_t)column->index);
    double number;
    const char *rest = cell_number(cell, column->decimal_mark, &number);
    if (rest && *rest == ',' && !column->decimal_mark && is_time_cell(cell))
        return fail_ambiguous_comma(cell);
    if (!rest || *rest)
        return read_stamp(column, cell_at(row, (size_t)column->date_index), cell);

    if (!column->started)
        start_numbers(column, number);
    if (column->is_numeric)
        column->time_s = (number - column->epoch) * column->unit_s;
    return column->is_numeric;
}
