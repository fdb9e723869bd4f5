#include "attribution/usage_rows.h"

#include "base/text.h"
#include "util/alloc.h"

#include <stdlib.h>

const struct usage_column_names usage_columns[USAGE_COLUMNS] = {
    [USAGE_CPU] = {"cpu", "CPU%"},         [USAGE_ENERGY] = {"energy", "POWER W"},
    [USAGE_WAIT] = {"wait", "WAIT%"},      [USAGE_THROTTLED] = {"throttled", "THROTTLED%"},
    [USAGE_MEMORY] = {"memory", "MEMORY"},
};

const char *row_cgroup_path(const struct usage_row *row)
{
    return row->cgroup ? row->cgroup->path : row->process->cgroup ? row->process->cgroup : "";
}

double usage_value(const struct resource_usage *usage, enum usage_column column)
{
    const double values[USAGE_COLUMNS] = {
        [USAGE_CPU] = usage->cpu_s,           [USAGE_ENERGY] = usage->energy_j,
        [USAGE_WAIT] = usage->wait_s,         [USAGE_THROTTLED] = usage->throttled_s,
        [USAGE_MEMORY] = usage->memory_bytes,
    };
    return values[column];
}

static int compare_rows(const void *a, const void *b, void *order)
{
    const struct usage_row *first = a, *second = b;
    const enum usage_column keys[] = {*(enum usage_column *)order, USAGE_CPU, USAGE_MEMORY};
    for (size_t i = 0; i < LENGTH(keys); i++) {
        double left = fmax(usage_value(first->usage, keys[i]), -1);
        double right = fmax(usage_value(second->usage, keys[i]), -1);
        if (left != right)
            return left > right ? -1 : 1;
    }
    return first->cgroup ? strverscmp(first->cgroup->path, second->cgroup->path)
                         : first->process->pid - second->process->pid;
}

static struct usage_rows sorted(struct usage_rows rows, enum usage_column order)
{
    if (rows.count > 0)
        qsort_r(rows.items, rows.count, sizeof *rows.items, compare_rows, &order);
    return rows;
}

struct usage_rows cgroup_rows(const struct attribution_table *table, enum usage_column order)
{
    struct usage_rows rows = {0};
    for (size_t i = 0; i < table->cgroups.count; i++) {
        const struct cgroup_entry *entry = table->cgroups.entries[i];
        *PUSH(rows.items, rows.count) =
            (struct usage_row){&entry->usage, .cgroup = entry, .has_ended = entry->ended_ns != 0};
    }
    return sorted(rows, order);
}

static void add_processes(struct usage_rows *rows, const struct process_list *list, bool has_ended)
{
    for (size_t i = 0; i < list->count; i++) {
        const struct process_entry *entry = &list->entries[i];
        *PUSH(rows->items, rows->count) =
            (struct usage_row){&entry->usage, .process = entry, .has_ended = has_ended};
    }
}

struct usage_rows process_rows(const struct attribution_table *table, enum usage_column order)
{
    struct usage_rows rows = {0};
    add_processes(&rows, &table->processes.live, false);
    add_processes(&rows, &table->processes.ended, true);
    return sorted(rows, order);
}

struct value_text usage_cell(const struct attribution_table *table,
                             const struct resource_usage *usage, enum usage_column column)
{
    struct value_text cell = {"-"};
    double value = usage_value(usage, column);
    if (isnan(value))
        return cell;
    if (column == USAGE_MEMORY)
        return format_value(value, "B");
    if (column == USAGE_ENERGY)
        text_format(cell.text, sizeof cell.text, "~%.2f", value / table->energy.seconds);
    else
        text_format(cell.text, sizeof cell.text, "%.1f", 100 * value / table->seconds);
    return cell;
}

double unattributed_energy_j(const struct attribution_table *table)
{
    return table->energy.unattributed_j + table->cgroups.dropped_energy_j;
}

struct power_summary summarise_power(const struct attribution_table *table)
{
    struct power_summary summary = {"power unknown: 'prony info' says why"};
    const struct energy_parts *parts = &table->energy;
    double rest_j = unattributed_energy_j(table);
    if (!isnan(parts->total_j))
        text_format(summary.text, sizeof summary.text,
                    "power %s%.2f W: services ~%.2f, idle ~%.2f, unattributed ~%.2f",
                    table->kind == ENERGY_BY_MODEL ? "~" : "", parts->total_j / parts->seconds,
                    (parts->cgroups_j - table->cgroups.dropped_energy_j) / parts->seconds,
                    parts->idle_j / parts->seconds, rest_j / parts->seconds);
    return summary;
}
