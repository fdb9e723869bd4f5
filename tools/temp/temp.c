#include "temp/temp.h"

#include "output/notice.h"
#include "per_cpu/temperature_table.h"
#include "util/alloc.h"

static struct text_table temp_table(FILE *stream, struct temperature_table *table,
                                    const struct temp_request *request)
{
    static const struct table_column averages[] = {{"AvgUtil(%)", ALIGN_RIGHT},
                                                   {"AvgTemp(C)", ALIGN_RIGHT}};
    if (request->average)
        return script_table(stream, averages + !request->util, 1 + request->util);
    return temperature_text_table(stream, table,
                                  request->util ? *averages : (struct table_column){0});
}

static void print_temp_row(struct text_table *text, const struct temperature_table *table,
                           const struct temp_request *request, double util_pct)
{
    if (request->util)
        TABLE_ADD_CELLS(text, format_fixed(util_pct, 1, "").text);
    if (request->average)
        TABLE_ADD_ROW(text, format_fixed(temperature_average_c(table), 1, "").text);
    else
        temperature_add_cells(text, table);
}

static json_t *temp_row_to_json(const struct temperature_table *table,
                                const struct temp_request *request, double util_pct)
{
    json_t *cpus = request->average ? NULL : must(json_array());
    for (const struct temperature_column *column = table->columns; cpus && column < table->end;
         column++)
        json_array_append_new(cpus, temperature_column_to_json(column));
    return json_pack("{s:o, s:o*, s:o*}", "temp_c", json_quantity(temperature_average_c(table)),
                     "busy_pct", request->util ? json_quantity(util_pct) : NULL, "cpus", cpus);
}

int show_temp(FILE *stream, const struct temp_request *request)
{
    const char *globs[] = {"*.temp_c", request->util ? "system.busy_pct" : NULL, NULL};
    struct temperature_table table;
    int status = temperature_table_open(&table, globs, request->schedule.interval_ns);
    if (status < 0)
        return status;
    uint64_t count = request->schedule.count;
    if (table.rows.interval_ns > request->schedule.interval_ns && count != 1)
        notice("these sensors are read no more often than every %g s",
               seconds_of(table.rows.interval_ns));
    struct text_table text = temp_table(stream, &table, request);
    if (!request->json)
        table_print_headings(&text);

    bool any = false;
    for (uint64_t done = 0; (count == 0 || done < count) && fflush(stream) == 0; done++) {
        /* A temperature is there at once. Utilisation takes an interval. */
        if (done > 0 || request->util)
            interval_rows_advance(&table.rows);
        double util_pct = summary_value(interval_rows_find(&table.rows, SYSTEM_SCOPE, "busy_pct"));
        any |= !isnan(temperature_average_c(&table));
        if (request->json)
            print_json_row(stream, temp_row_to_json(&table, request, util_pct));
        else
            print_temp_row(&text, &table, request, util_pct);
    }
    status = fflush(stream) != 0 || ferror(stream) || any ? 0 : temperature_explain(&table);
    temperature_table_close(&table);
    return status;
}
