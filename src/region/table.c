/* The results as a text table. */
#include "base/array.h"
#include "base/c_locale.h"
#include "base/text.h"
#include "base/text_table.h"
#include "region/report_json.h"
#include "region/results.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { GAP = 2, INDENT = 2 };

struct region_column {
    const char *meter, *heading;
    bool is_integer;
};

static const struct region_column standard_columns[] = {
    {"calls", "calls", .is_integer = true},
    {"time_s", "time s"},
    {"wall_s", "wall s"},
    {"cpu_s", "CPU s"},
    {"energy_j", "energy J"},
    {"power_w", "power W"},
    {"wall_energy_estimate_j", "energy J"},
    {"wall_power_estimate_w", "power W"},
    {"accelerator_energy_j", "GPU J"},
    {"clock_mhz", "clock MHz", .is_integer = true},
    {"temp_c", "peak C", .is_integer = true},
    {"mem_contention_pct", "contention %", .is_integer = true},
};

static const struct region_column thread_columns[] = {
    {"thread_min_s", "min s"},
    {"thread_mean_s", "mean s"},
    {"thread_max_s", "max s"},
    {"thread_imbalance_pct", "imbalance %", .is_integer = true},
};

struct region_table {
    FILE *stream;
    const char *margin;
    const json_t *rows, *total;
    struct region_column columns[LENGTH(standard_columns) + MAX_REGION_METERS];
    size_t column_count;
};

static const json_t *row_at(const struct region_table *table, size_t index)
{
    return index == json_array_size(table->rows) ? table->total
                                                 : json_array_get(table->rows, index);
}

static bool wall_time_differs(const struct region_table *table)
{
    const json_t *row;
    for (size_t i = 0; (row = row_at(table, i)); i++)
        if (results_row_value(row, "wall_s") < 0.999 * results_row_value(row, "time_s"))
            return true;
    return false;
}

/* Modelled energy follows each region's own CPU time, so neither flag makes it less precise. */
static bool has_flag(const json_t *row, const char *flag)
{
    return json_is_true(json_object_get(row, flag)) &&
           isnan(results_row_value(row, "wall_energy_estimate_j"));
}

static void add_column(struct region_table *table, struct region_column column)
{
    for (size_t i = 0; i < table->column_count; i++)
        if (strcmp(table->columns[i].meter, column.meter) == 0)
            return;
    if (table->column_count < LENGTH(table->columns))
        table->columns[table->column_count++] = column;
}

/* Four significant digits, and never an exponent. */
static void add_value(struct text_table *text, const struct region_column *column,
                      const json_t *row)
{
    double value = results_row_value(row, column->meter);
    int decimals = 0;
    if (!column->is_integer && value > 0)
        decimals = (int)fmax(0, fmin(6, 3 - floor(log10(value))));
    if (isnan(value))
        TABLE_ADD_CELLS(text, "");
    else
        table_add_cell(text, NULL, "%s%.*f", strstr(column->meter, "estimate") ? "~" : "", decimals,
                       value);
}

static int print_rows(struct region_table *table)
{
    const char *meter;
    const json_t *row;
    json_t *reading;
    for (size_t i = 0; i < LENGTH(standard_columns); i++)
        if (strcmp(standard_columns[i].meter, "wall_s") != 0 || wall_time_differs(table))
            add_column(table, standard_columns[i]);
    json_object_foreach (json_object_get(row_at(table, 0), "meters"), meter, reading)
        if (strcmp(meter, "wall_s") != 0 && !starts_with(meter, "thread_"))
            add_column(table, (struct region_column){meter, meter, .is_integer = true});

    struct table_column columns[LENGTH(table->columns) + 2] = {{"region"}};
    for (size_t i = 0; i < table->column_count; i++)
        columns[i + 1] = (struct table_column){table->columns[i].heading, ALIGN_RIGHT};
    columns[table->column_count + 1].heading = "";
    struct text_table text = {table->stream, columns, table->column_count + 2,
                              (int)strlen(table->margin), GAP};

    for (size_t i = 0; (row = row_at(table, i)); i++) {
        const char *name = json_string_value(json_object_get(row, "name"));
        int depth = (int)json_integer_value(json_object_get(row, "depth"));
        table_add_cell(&text, NULL, "%*s%s", INDENT * depth, "", name ? name : "(whole run)");
        for (size_t j = 0; j < table->column_count; j++)
            add_value(&text, &table->columns[j], row);
        bool is_brief = has_flag(row, "brief"), is_shared = has_flag(row, "shared");
        TABLE_ADD_ROW(&text, is_brief && is_shared ? "brief  shared"
                             : is_brief            ? "brief"
                             : is_shared           ? "shared"
                                                   : "");
    }
    return table_finish(&text);
}

static struct thread_title slowest_thread(const json_t *threads)
{
    size_t index;
    const json_t *thread, *slowest = json_array_get(threads, 0);
    json_array_foreach (threads, index, thread)
        if (json_number_value(json_object_get(thread, "time_s")) >
            json_number_value(json_object_get(slowest, "time_s")))
            slowest = thread;
    return thread_title(
        (struct thread_label){(uint32_t)json_integer_value(json_object_get(slowest, "thread")),
                              json_is_true(json_object_get(slowest, "openmp"))});
}

/* The spread of time over the threads, for each region that had several. */
static int print_balance(const struct region_table *table)
{
    struct table_column columns[LENGTH(thread_columns) + 3] = {{"region"},
                                                               {"threads", ALIGN_RIGHT}};
    for (size_t i = 0; i < LENGTH(thread_columns); i++)
        columns[i + 2] = (struct table_column){thread_columns[i].heading, ALIGN_RIGHT};
    columns[LENGTH(columns) - 1].heading = "slowest";
    struct text_table text = {table->stream, columns, LENGTH(columns), (int)strlen(table->margin),
                              GAP};

    size_t index, count = 0;
    const json_t *row;
    json_array_foreach (table->rows, index, row) {
        const json_t *threads = json_object_get(row, "threads");
        if (json_array_size(threads) < 2)
            continue;
        count++;
        TABLE_ADD_CELLS(&text, json_string_value(json_object_get(row, "path")));
        table_add_cell(&text, NULL, "%zu", json_array_size(threads));
        for (size_t i = 0; i < LENGTH(thread_columns); i++)
            add_value(&text, &thread_columns[i], row);
        TABLE_ADD_ROW(&text, slowest_thread(threads).text);
    }
    if (count == 0)
        return 0;
    fputc('\n', table->stream);
    return table_finish(&text);
}

static void explain_mark(const struct region_table *table, const char *mark, const char *meaning)
{
    const json_t *row;
    size_t index = 0;
    while ((row = row_at(table, index++)) && !has_flag(row, mark))
        continue;
    if (row)
        fprintf(table->stream, "%s%s: %s\n", table->margin, mark, meaning);
}

static void print_warnings(const struct region_table *table, const json_t *results)
{
    long long mistakes = json_integer_value(json_object_get(results, "mistakes"));
    long long unreported = json_integer_value(json_object_get(results, "unreported_processes"));
    const char *first = json_string_value(json_object_get(results, "first_mistake"));
    const char *uncounted = json_string_value(json_object_get(results, "uncounted_children"));
    if (mistakes > 0)
        fprintf(table->stream, "%swarning: %lld %s wrong; the first: %s\n", table->margin, mistakes,
                mistakes == 1 ? "call went" : "calls went", first ? first : "");
    if (uncounted)
        fprintf(table->stream, "%swarning: regions may leave out child processes: %s\n",
                table->margin, uncounted);
    if (unreported > 0)
        fprintf(table->stream,
                "%swarning: %lld %s did not report %s regions (killed, still running, or ended by "
                "_exit or exec)\n",
                table->margin, unreported, unreported == 1 ? "process" : "processes",
                unreported == 1 ? "its" : "their");
}

static void print_notes(const struct region_table *table)
{
    double value, low, high;
    json_t *some_row = json_array_get(table->rows, 0);
    if (json_unpack(table->total ? (json_t *)table->total : some_row, "{s:{s:{s:F, s:F, s:F}}}",
                    "meters", "wall_energy_estimate_j", "value", &value, "low", &low, "high",
                    &high) == 0 &&
        value > 0)
        fprintf(
            table->stream,
            "%s~: wall power estimated by model; the true value may be %.1f to %.1f times this\n",
            table->margin, low / value, high / value);
    if (wall_time_differs(table))
        fprintf(table->stream, "%stime s is summed over threads; power is energy over wall s\n",
                table->margin);
    explain_mark(table, "brief", "calls are shorter than the time between energy readings");
    explain_mark(table, "shared", "ran beside other threads' regions, and shares their energy");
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
    int status = row_at(&table, 0) ? print_rows(&table) : 0;
    print_notes(&table);
    status = status < 0 ? status : print_balance(&table);
    print_warnings(&table, results);
    c_locale_leave(saved_locale);

    if (fclose(table.stream) == 0 && status == 0)
        return text;
    free(text);
    return NULL;
}
