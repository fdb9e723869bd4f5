#include "per_cpu/temperature_table.h"

#include "base/statistics.h"
#include "base/text.h"
#include "output/notice.h"
#include "util/alloc.h"

#include <stdlib.h>

const struct meter_summary *nearest_meter(const struct interval_rows *rows, const struct cpu *cpu,
                                          const char *quantity)
{
    const struct scope scopes[] = {
        SCOPE(CPU, cpu->id),  SCOPE(CORE, cpu->core),       SCOPE(L3CACHE, cpu->l3cache),
        SCOPE(DIE, cpu->die), SCOPE(PACKAGE, cpu->package), SYSTEM_SCOPE,
    };
    const struct meter_summary *entry = NULL;
    for (size_t i = 0; !entry && i < LENGTH(scopes); i++)
        entry = interval_rows_find(rows, scopes[i], quantity);
    return entry;
}

static enum scope_kind scope_of(const struct meter_summary *entry)
{
    return entry->record->scope == SCOPE_CPU ? SCOPE_CORE : entry->record->scope;
}

/* Every column tells of the same kind of part: a core with no sensor does not borrow a figure. */
static void find_temperatures(struct temperature_table *table)
{
    enum scope_kind finest = SCOPE_SYSTEM;
    for (struct temperature_column *column = table->columns; column < table->end; column++) {
        column->temp = nearest_meter(&table->rows, column->cpu, "temp_c");
        if (scope_of(column->temp) > finest)
            finest = scope_of(column->temp);
    }
    for (struct temperature_column *column = table->columns; column < table->end; column++)
        if (scope_of(column->temp) != finest)
            column->temp = NULL;
    if (finest != SCOPE_CORE)
        notice("no core's sensor can be read, so each CPU shows its %s's", scope_name(finest));
}

void temperature_table_close(struct temperature_table *table)
{
    interval_rows_close(&table->rows);
    free(table->columns);
    free(table->layout);
}

int temperature_explain(const struct temperature_table *table)
{
    return interval_rows_explain(&table->rows, SYSTEM_SCOPE, "temp_c", "temperature");
}

int temperature_table_open(struct temperature_table *table, const char *const *globs,
                           int64_t interval_ns)
{
    int status = interval_rows_open(&table->rows, NULL, globs, interval_ns);
    if (status < 0)
        return status;
    const struct machine *machine = table->rows.connection.machine;
    table->columns = must(calloc(machine->cpu_count, sizeof *table->columns));
    table->layout = must(calloc(machine->cpu_count + 1, sizeof *table->layout));
    table->end = table->columns + machine->cpu_count;
    for (size_t i = 0; i < machine->cpu_count; i++) {
        table->columns[i].cpu = &machine->cpus[i];
        text_format(table->columns[i].label, sizeof table->columns[i].label, "CPU%u",
                    machine->cpus[i].id);
        table->layout[i + 1] = (struct table_column){table->columns[i].label, ALIGN_RIGHT};
    }

    if (interval_rows_find(&table->rows, SYSTEM_SCOPE, "temp_c")) {
        find_temperatures(table);
        return 0;
    }
    temperature_explain(table);
    temperature_table_close(table);
    return -ENODATA;
}

double temperature_average_c(const struct temperature_table *table)
{
    struct running_stats stats = {0};
    for (const struct temperature_column *column = table->columns; column < table->end; column++)
        if (!isnan(summary_latest(column->temp)))
            running_stats_add(&stats, summary_latest(column->temp));
    return stats.count > 0 ? stats.mean : NAN;
}

json_t *temperature_column_to_json(const struct temperature_column *column)
{
    const struct meter_record *record = column->temp ? column->temp->record : NULL;
    return must(json_pack("{s:i, s:o, s:s?, s:s?}", "cpu", (int)column->cpu->id, "temp_c",
                          json_quantity(summary_latest(column->temp)), "meter",
                          record ? record->name : NULL, "source", record ? record->source : NULL));
}

struct text_table temperature_text_table(FILE *stream, struct temperature_table *table,
                                         struct table_column lead)
{
    size_t skipped = !lead.heading;
    *table->layout = lead;
    return script_table(stream, table->layout + skipped,
                        (size_t)(table->end - table->columns) + 1 - skipped);
}

void temperature_add_cells(struct text_table *text, const struct temperature_table *table)
{
    for (const struct temperature_column *column = table->columns; column < table->end; column++)
        TABLE_ADD_CELLS(text, format_fixed(summary_latest(column->temp), 0, "").text);
    table_end_row(text);
}
