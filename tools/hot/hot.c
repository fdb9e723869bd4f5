#include "hot/hot.h"

#include "machine/msr_table.h"
#include "machine/msr_units.h"
#include "per_cpu/temperature_table.h"
#include "util/alloc.h"

static const struct {
    uint64_t bits;
    const char *key, *words;
} conditions[] = {
    {THERMAL_TOO_HOT, "throttling", "throttled for heat now"},
    {THERMAL_POWER_LIMIT | THERMAL_CURRENT_LIMIT, "power_limited",
     "held back now by a power or current limit, which is not heat"},
    {THERMAL_TOO_HOT << 1, "throttling_logged", "throttled for heat at some time in the past"},
};

/* Bits are no level that a board could average, so these come straight from the register. */
static uint64_t read_status(const struct machine *machine, const struct cpu *cpu)
{
    struct msr_file file;
    if (machine->identity.vendor != VENDOR_INTEL || msr_open(&file, cpu->id) < 0)
        return 0;
    uint64_t status = msr_value(&file, MSR_THERM_STATUS);
    msr_close(&file);
    return status;
}

static double limit_c(const struct temperature_table *table,
                      const struct temperature_column *column)
{
    return summary_latest(nearest_meter(&table->rows, column->cpu, "temp_limit_c"));
}

static json_t *hot_to_json(const struct temperature_table *table)
{
    json_t *cpus = must(json_array());
    for (const struct temperature_column *column = table->columns; column < table->end; column++) {
        json_t *cpu = temperature_column_to_json(column);
        bool known = column->status != 0;
        json_object_set_new(cpu, "temp_limit_c", json_quantity(limit_c(table, column)));
        for (size_t i = 0; i < LENGTH(conditions); i++)
            json_object_set_new(cpu, conditions[i].key,
                                known ? json_boolean(column->status & conditions[i].bits)
                                      : json_null());
        json_array_append_new(cpus, cpu);
    }
    return must(json_pack("{s:o}", "cpus", cpus));
}

static void print_hot(FILE *stream, struct temperature_table *table)
{
    struct text_table text =
        temperature_text_table(stream, table, (struct table_column){"-", ALIGN_LEFT, 7});
    table_print_headings(&text);
    TABLE_ADD_CELLS(&text, "PROCHOT");
    for (const struct temperature_column *column = table->columns; column < table->end; column++)
        TABLE_ADD_CELLS(&text, format_fixed(limit_c(table, column), 0, "").text);
    table_end_row(&text);
    TABLE_ADD_CELLS(&text, "Celsius");
    temperature_add_cells(&text, table);
    TABLE_ADD_CELLS(&text, "Flags");
    for (const struct temperature_column *column = table->columns; column < table->end; column++)
        table_add_cell(&text, NULL, column->status ? "%x" : "-",
                       (unsigned)column->status & THERMAL_TOO_HOT);
    table_end_row(&text);
    fflush(stream);
}

static void remark_on_flags(const struct temperature_table *table)
{
    for (size_t i = 0; i < LENGTH(conditions); i++) {
        size_t count = 0;
        for (const struct temperature_column *column = table->columns; column < table->end;
             column++) {
            if (!(column->status & conditions[i].bits))
                continue;
            if (count++ == 0)
                fprintf(stderr, "prony hot: %s:", conditions[i].words);
            fprintf(stderr, " %s", column->label);
        }
        if (count > 0)
            fputc('\n', stderr);
    }
}

int show_hot(FILE *stream, bool json)
{
    const char *globs[] = {"*.temp_c", "*.temp_limit_c", NULL};
    struct temperature_table table;
    int status = temperature_table_open(&table, globs, SECOND);
    if (status < 0)
        return status;
    for (struct temperature_column *column = table.columns; column < table.end; column++)
        column->status = read_status(table.rows.connection.machine, column->cpu);

    if (json) {
        json_print(stream, hot_to_json(&table));
    } else {
        print_hot(stream, &table);
        remark_on_flags(&table);
    }
    status = isnan(temperature_average_c(&table)) ? temperature_explain(&table) : 0;
    temperature_table_close(&table);
    return status;
}
