#include "region/table.h"

#include "base/array.h"
#include "base/c_locale.h"
#include "base/text.h"
#include "region/ledger.h"
#include "region/results.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { CELL_SIZE = 48, GAP = 2, INDENT = 2 };

#define NAME_HEADING "region"

struct region_column {
    const char *meter, *heading;
    bool is_integer;
    int width;
};

static const struct region_column standard_columns[] = {
    {"calls", "calls", .is_integer = true},
    {"time_s", "time s"},
    {"energy_j", "energy J"},
    {"power_w", "power W"},
    {"wall_energy_estimate_j", "energy J"},
    {"wall_power_estimate_w", "power W"},
    {"clock_mhz", "clock MHz", .is_integer = true},
    {"temp_c", "peak C", .is_integer = true},
    {"mem_contention_pct", "contention %", .is_integer = true},
};

struct region_table {
    FILE *stream;
    const char *margin;
    const json_t *rows, *total;
    struct region_column columns[LENGTH(standard_columns) + MAX_REGION_EVENTS];
    size_t column_count;
    int name_width;
};

static const json_t *row_at(const struct region_table *table, size_t index)
{
    return index == json_array_size(table->rows) ? table->total
                                                 : json_array_get(table->rows, index);
}

/* Four significant digits, and never an exponent. */
static void format_cell(char cell[CELL_SIZE], const struct region_column *column, const json_t *row)
{
    double value = row_value(row, column->meter);
    int decimals = 0;
    if (!column->is_integer && value > 0)
        decimals = (int)fmax(0, fmin(6, 3 - floor(log10(value))));
    if (isnan(value))
        *cell = '\0';
    else
        text_format(cell, CELL_SIZE, "%s%.*f", strstr(column->meter, "estimate") ? "~" : "",
                    decimals, value);
}

/* A column with nothing in it is left out. */
static void add_column(struct region_table *table, struct region_column column)
{
    char cell[CELL_SIZE];
    const json_t *row;
    for (size_t i = 0; i < table->column_count; i++)
        if (strcmp(table->columns[i].meter, column.meter) == 0)
            return;
    for (size_t i = 0; (row = row_at(table, i)); i++) {
        format_cell(cell, &column, row);
        column.width = (int)fmax(column.width, (double)strlen(cell));
    }
    if (column.width > 0 && table->column_count < LENGTH(table->columns)) {
        column.width = (int)fmax(column.width, (double)strlen(column.heading));
        table->columns[table->column_count++] = column;
    }
}

static const char *name_of(const json_t *row)
{
    const char *name = json_string_value(json_object_get(row, "name"));
    return name ? name : "(whole run)";
}

static int indent_of(const json_t *row)
{
    return INDENT * (int)json_integer_value(json_object_get(row, "depth"));
}

static int name_width_of(const json_t *row)
{
    int width = indent_of(row);
    for (const char *at = name_of(row); *at; at++)
        width += (*at & 0xc0) != 0x80; /* characters, not bytes */
    return width;
}

static void lay_out(struct region_table *table)
{
    const char *meter;
    const json_t *row;
    json_t *reading;
    for (size_t i = 0; i < LENGTH(standard_columns); i++)
        add_column(table, standard_columns[i]);
    json_object_foreach (json_object_get(row_at(table, 0), "meters"), meter, reading)
        add_column(table, (struct region_column){meter, meter, .is_integer = true});
    table->name_width = (int)strlen(NAME_HEADING);
    for (size_t i = 0; (row = row_at(table, i)); i++)
        table->name_width = (int)fmax(table->name_width, name_width_of(row));
}

static void print_row(const struct region_table *table, const json_t *row)
{
    char cell[CELL_SIZE];
    int blanks = table->name_width - name_width_of(row); /* owed, so that no line ends in them */
    fprintf(table->stream, "%s%*s%s", table->margin, indent_of(row), "", name_of(row));
    for (size_t i = 0; i < table->column_count; i++) {
        format_cell(cell, &table->columns[i], row);
        blanks += GAP + table->columns[i].width;
        if (*cell) {
            fprintf(table->stream, "%*s", blanks, cell);
            blanks = 0;
        }
    }
    for (const char *const *mark = (const char *const[]){"brief", "shared", NULL}; *mark; mark++) {
        if (json_is_true(json_object_get(row, *mark))) {
            fprintf(table->stream, "%*s  %s", blanks, "", *mark);
            blanks = 0;
        }
    }
    fputc('\n', table->stream);
}

static void explain_mark(const struct region_table *table, const char *mark, const char *meaning)
{
    const json_t *row;
    size_t index = 0;
    while ((row = row_at(table, index++)) && !json_is_true(json_object_get(row, mark)))
        continue;
    if (row)
        fprintf(table->stream, "%s%s: %s\n", table->margin, mark, meaning);
}

static void print_notes(const struct region_table *table, const json_t *results)
{
    double value, low, high;
    json_int_t misuse_count = json_integer_value(json_object_get(results, "mistakes"));
    const char *first = json_string_value(json_object_get(results, "first_mistake"));
    json_t *some_row = json_array_get(table->rows, 0);
    if (json_unpack(table->total ? (json_t *)table->total : some_row, "{s:{s:{s:F, s:F, s:F}}}",
                    "meters", "wall_energy_estimate_j", "value", &value, "low", &low, "high",
                    &high) == 0 &&
        value > 0)
        fprintf(
            table->stream,
            "%s~: wall power estimated by model; the true value may be %.1f to %.1f times this\n",
            table->margin, low / value, high / value);
    explain_mark(table, "brief", "calls are shorter than the time between energy readings");
    explain_mark(table, "shared", "ran beside other threads' regions, and shares their energy");
    if (misuse_count > 0)
        fprintf(table->stream, "%swarning: %lld %s wrong; the first: %s\n", table->margin,
                (long long)misuse_count, misuse_count == 1 ? "call went" : "calls went",
                first ? first : "");
}

char *results_table(const json_t *results, const char *margin)
{
    char *text = NULL;
    size_t size;
    struct region_table table = {
        .stream = open_memstream(&text, &size),
        .margin = margin,
        .rows = json_object_get(results, "regions"),
        .total = json_object_get(results, "total"),
    };
    if (!table.stream)
        return NULL;

    locale_t saved_locale = c_locale_enter();
    lay_out(&table);
    fprintf(table.stream, "%s%-*s", margin, table.name_width, NAME_HEADING);
    for (size_t i = 0; i < table.column_count; i++)
        fprintf(table.stream, "%*s", GAP + table.columns[i].width, table.columns[i].heading);
    fputc('\n', table.stream);
    for (size_t i = 0; row_at(&table, i); i++)
        print_row(&table, row_at(&table, i));
    print_notes(&table, results);
    c_locale_leave(saved_locale);

    if (fclose(table.stream) == 0)
        return text;
    free(text);
    return NULL;
}
