#include "ps/usage_report.h"

#include "attribution/cgroup_owner.h"
#include "output/json.h"
#include "output/notice.h"
#include "output/table.h"

#include <stdlib.h>

/* A daemon's frames and our scans are a few milliseconds apart. */
#define LEAST_ENERGY_COVERAGE 0.9

void add_usage_warnings(const struct usage_report *report)
{
    const struct attribution_table *table = report->table;
    if (table->cgroups.unlisted_count > 0)
        json_append_printf(report->warnings,
                           "%zu cgroups are counted in their parents: at most %zu are listed, with "
                           "paths of under %d bytes",
                           table->cgroups.unlisted_count, table->cgroups.limits.count, PATH_SIZE);
    if (isnan(table->energy.total_j))
        json_append_printf(report->warnings, "no energy meter has a value; 'prony info' says why");
    else if (table->energy.seconds < LEAST_ENERGY_COVERAGE * table->seconds)
        json_append_printf(report->warnings, "the energy is that of only %.2f of the %.2f s",
                           table->energy.seconds, table->seconds);
}

/* The CPU time that the cgroups counted and no listed process did; NAN without both lists. */
static double unlisted_process_cpu_s(const struct attribution_table *table)
{
    const struct process_list *lists[] = {&table->processes.live, &table->processes.ended};
    double cpu_s = NAN;
    for (size_t i = 0; table->has_processes && i < table->cgroups.count; i++)
        add_if_known(&cpu_s, table->cgroups.entries[i]->usage.cpu_s);
    for (size_t i = 0; i < LENGTH(lists); i++)
        for (size_t k = 0; k < lists[i]->count; k++)
            cpu_s -= lists[i]->entries[k].usage.cpu_s;
    return cpu_s < 0 ? 0 : cpu_s;
}

/* Text ---------------------------------------------------------------------------------------- */

/* Gives how many of the rows are worth a line: those that have some of what they are sorted by. */
static size_t count_active(const struct usage_report *report, struct usage_rows rows)
{
    size_t count = 0;
    while (count < rows.count && (usage_value(rows.items[count].usage, report->order) > 0 ||
                                  rows.items[count].usage->cpu_s > 0))
        count++;
    return count;
}

static void add_names(struct text_table *text, const struct usage_row *row)
{
    const char *path = row_cgroup_path(row);
    const char *mark = row->has_ended ? " (ended)" : "";
    struct cgroup_owner owner;
    cgroup_owner_of(path, &owner);
    if (row->process) {
        table_add_cell(text, NULL, "%d", row->process->pid);
        table_add_cell(text, NULL, "%s%s", row->process->name, mark);
        TABLE_ADD_ROW(text, owner.name);
    } else {
        table_add_cell(text, NULL, "%s%s", owner.name, mark);
        TABLE_ADD_ROW(text, owner.kind == OWNER_NONE ? "" : path);
    }
}

static bool any_has(struct usage_rows rows, enum usage_column column)
{
    for (size_t i = 0; i < rows.count; i++)
        if (!isnan(usage_value(rows.items[i].usage, column)))
            return true;
    return false;
}

static void print_rows(FILE *stream, const struct usage_report *report, struct usage_rows rows)
{
    size_t active = count_active(report, rows);
    rows.count = active < report->most_rows ? active : report->most_rows;
    if (rows.count == 0)
        return;

    struct table_column columns[USAGE_COLUMNS + 3];
    size_t count = 0;
    for (enum usage_column column = 0; column < USAGE_COLUMNS; column++)
        columns[count++] = (struct table_column){usage_columns[column].heading, ALIGN_RIGHT};
    if (rows.items->process) {
        columns[count++] = (struct table_column){"PID", ALIGN_RIGHT};
        columns[count++] = (struct table_column){"PROCESS"};
    }
    columns[count++] = (struct table_column){"SERVICE"};
    if (rows.items->cgroup)
        columns[count++] = (struct table_column){"CGROUP", .style = SGR_DIM};

    /* A column of empty cells is left out. */
    bool is_known[USAGE_COLUMNS];
    for (enum usage_column column = 0; column < USAGE_COLUMNS; column++)
        is_known[column] = any_has(rows, column);
    struct text_table text = table_new(stream, 0, columns, count, false);
    for (const struct usage_row *row = rows.items; row < rows.items + rows.count; row++) {
        for (enum usage_column column = 0; column < USAGE_COLUMNS; column++)
            TABLE_ADD_CELLS(
                &text, is_known[column] ? usage_cell(report->table, row->usage, column).text : "");
        add_names(&text, row);
    }
    fputc('\n', stream);
    table_print(&text);
    if (active > rows.count)
        print_styled(stream, SGR_DIM, "and %zu more; -n shows them\n", active - rows.count);
}

static void print_energy(FILE *stream, const struct attribution_table *table)
{
    const struct meter_record *record = &table->energy_record;
    double watts = table->energy.total_j / table->energy.seconds;
    print_styled(stream, SGR_BOLD, "Over %s, %s\n", format_value(table->seconds, "s").text,
                 summarise_power(table).text);
    if (!isnan(watts) && record->high > 0)
        print_styled(stream, SGR_DIM, "The total is modelled, and may be %.1f to %.1f W.\n",
                     watts * record->low, watts * record->high);
    else if (!isnan(watts))
        print_styled(stream, SGR_DIM, "The total is measured (%s).\n", record->name);
}

void print_usage_text(FILE *stream, const struct usage_report *report)
{
    const struct attribution_table *table = report->table;
    struct usage_rows cgroups = cgroup_rows(table, report->order);
    struct usage_rows processes = process_rows(table, report->order);
    print_energy(stream, table);
    print_rows(stream, report, cgroups);
    print_rows(stream, report, processes);

    /* Less could be the error of the kernel's sampling. */
    double unlisted_pct = 100 * unlisted_process_cpu_s(table) / table->seconds;
    if (unlisted_pct >= 5)
        print_styled(stream, SGR_DIM,
                     "Short-lived or hidden processes, and interrupts, used another %.0f%% of a "
                     "CPU.\n",
                     unlisted_pct);
    print_warnings(stream, 0, report->warnings);
    free(cgroups.items);
    free(processes.items);
}

/* JSON ---------------------------------------------------------------------------------------- */

static void set_quantity(json_t *object, const char *key, double value)
{
    json_object_set_new(object, key, json_quantity(value));
}

static void set_text(json_t *object, const char *key, const char *text)
{
    json_object_set_new(object, key, json_text(text && *text ? text : NULL));
}

static void describe_cgroup(json_t *object, const struct cgroup_entry *cgroup)
{
    struct cgroup_owner owner;
    cgroup_owner_of(cgroup->path, &owner);
    set_text(object, "path", cgroup->path);
    set_text(object, "name", owner.name);
    set_text(object, "kind", owner_kind_name(owner.kind));
    set_text(object, "unit", owner.unit);
    set_text(object, "container_id", owner.container_id);
    set_text(object, "pod_uid", owner.pod_uid);
    set_text(object, "slurm_job", owner.slurm_job);
}

static json_t *row_to_json(const struct usage_row *row)
{
    json_t *object = json_object();
    if (row->cgroup) {
        describe_cgroup(object, row->cgroup);
    } else {
        set_quantity(object, "pid", row->process->pid);
        json_object_set_new(object, "name", json_text(row->process->name));
        set_text(object, "cgroup", row->process->cgroup);
    }
    set_quantity(object, "cpu_s", row->usage->cpu_s);
    set_quantity(object, "energy_estimate_j", row->usage->energy_j);
    set_quantity(object, "cpu_wait_s", row->usage->wait_s);
    if (row->cgroup) {
        set_quantity(object, "throttled_s", row->usage->throttled_s);
        set_quantity(object, "throttled_periods", row->usage->throttled_periods);
        set_quantity(object, "quota_periods", row->usage->quota_periods);
    }
    set_quantity(object, "memory_bytes", row->usage->memory_bytes);
    json_object_set_new(object, "ended", json_boolean(row->has_ended));
    return object;
}

/* Frees the rows. */
static json_t *rows_to_json(const struct usage_report *report, struct usage_rows rows)
{
    json_t *list = json_array();
    for (size_t i = 0; i < rows.count && i < report->most_rows; i++)
        json_array_append_new(list, row_to_json(&rows.items[i]));
    free(rows.items);
    return list;
}

json_t *usage_to_json(const struct usage_report *report)
{
    const struct attribution_table *table = report->table;
    const struct meter_record *record = &table->energy_record;
    double total_j = table->energy.total_j;
    json_t *document = json_object();
    set_quantity(document, "duration_s", table->seconds);
    set_text(document, "energy_meter", isnan(total_j) ? NULL : record->name);
    set_quantity(document, "total_energy_j", total_j);
    if (record->high > 0) {
        set_quantity(document, "total_energy_low_j", total_j * record->low);
        set_quantity(document, "total_energy_high_j", total_j * record->high);
    }
    set_quantity(document, "idle_energy_j", table->energy.idle_j);
    set_quantity(document, "unattributed_energy_j", unattributed_energy_j(table));
    set_quantity(document, "unlisted_process_cpu_s", unlisted_process_cpu_s(table));
    json_object_set_new(document, "cgroups",
                        rows_to_json(report, cgroup_rows(table, report->order)));
    json_object_set_new(document, "processes",
                        rows_to_json(report, process_rows(table, report->order)));
    json_object_set(document, "warnings", report->warnings);
    return document;
}
