#include "job/job_regions.h"

#include "output/json.h"
#include "output/table.h"
#include "region/report_json.h"
#include "util/alloc.h"

#include <stdlib.h>
#include <sys/param.h>

void job_regions_free(struct job_regions *regions)
{
    region_merge_free(&regions->merge);
    free(regions->parts);
    free(regions->rows);
}

double typical_value(double *values, size_t count)
{
    sort_doubles(values, count);
    return count ? values[(count - 1) / 2] : NAN;
}

static struct slow_thread slowest_thread_of(const struct region_row *row)
{
    if (row->thread_count < 2)
        return (struct slow_thread){0};
    double *times = must(calloc(row->thread_count, sizeof *times));
    for (size_t i = 0; i < row->thread_count; i++)
        times[i] = row->threads[i].time_s;
    struct balance balance = region_row_balance(row);
    struct slow_thread slowest = {row->threads[balance.slowest].label, balance.times.max,
                                  typical_value(times, row->thread_count),
                                  balance_imbalance_pct(&balance)};
    free(times);
    return slowest;
}

void job_regions_add(struct job_regions *regions, size_t rank, struct region_report *report)
{
    int energy = region_report_find_column(report, "energy_j");
    size_t first = regions->part_count;
    for (struct region_row *row = report->rows; row < report->rows + report->row_count; row++) {
        *PUSH(regions->parts, regions->part_count) = (struct rank_region){
            .rank = (uint32_t)rank,
            .wall_s = row->figures.values[COLUMN_WALL_TIME],
            .cpu_s = row->figures.values[COLUMN_CPU_TIME],
            .measured_j = region_row_value(row, energy),
            .thread = slowest_thread_of(row),
        };
        row->thread_count = 0; /* one rank's thread 1 has nothing to do with another's */
    }

    uint32_t *places = must(calloc(report->row_count + 1, sizeof *places));
    region_merge_add(&regions->merge, report, places);
    regions->part_count = first;
    for (size_t i = 0; i < report->row_count; i++) {
        regions->parts[first + i].row = places[i];
        if (places[i] != NONE)
            regions->parts[regions->part_count++] = regions->parts[first + i];
    }
    free(places);
}

static double lag_s(const struct rank_region *part)
{
    return part ? part->thread.time_s - part->thread.typical_s : 0;
}

/* The spread is the interquartile range, narrowed where one slow node would be a part of it. */
static struct usual_time usual_time_of(double *times, size_t count, size_t node_ranks)
{
    double typical_s = typical_value(times, count);
    size_t outliers = MIN(MAX((count + 3) / 4, node_ranks), count / 2);
    return (struct usual_time){typical_s, times[count - 1 - outliers] - times[(count - 1) / 4]};
}

static void find_usual_times(struct job_regions *regions, size_t node_ranks)
{
    size_t row_count = regions->merge.sum.row_count;
    size_t *ends = must(calloc(row_count + 1, sizeof *ends)); /* of each row's times so far */
    double *wall_s = must(calloc(2 * regions->part_count + 1, sizeof *wall_s));
    double *cpu_s = wall_s + regions->part_count;
    for (size_t i = 0; i < row_count; i++)
        ends[i + 1] = ends[i] + regions->rows[i].ranks.times.count;
    for (size_t i = 0; i < regions->part_count; i++) {
        size_t place = ends[regions->parts[i].row]++;
        wall_s[place] = regions->parts[i].wall_s;
        cpu_s[place] = fmax(regions->parts[i].cpu_s, 0); /* a NAN could not be sorted */
    }
    for (size_t i = 0; i < row_count; i++) {
        size_t count = regions->rows[i].ranks.times.count, first = ends[i] - count;
        regions->rows[i].wall = usual_time_of(wall_s + first, count, node_ranks);
        regions->rows[i].cpu = usual_time_of(cpu_s + first, count, node_ranks);
    }
    free(wall_s);
    free(ends);
}

void job_regions_finish(struct job_regions *regions, const double *energy_shares, size_t node_ranks)
{
    struct region_report *sum = &regions->merge.sum;
    int energy = region_report_find_column(sum, "energy_j");
    regions->rows = must(calloc(sum->row_count + 1, sizeof *regions->rows));
    for (size_t i = 0; energy >= 0 && i < sum->row_count; i++)
        sum->rows[i].figures.values[energy] *= 0; /* an unknown one stays so */

    for (size_t i = 0; i < regions->part_count; i++) {
        const struct rank_region *part = &regions->parts[i];
        struct job_region *region = &regions->rows[part->row];
        struct region_figures *figures = &sum->rows[part->row].figures;
        balance_add(&region->ranks, part->rank, part->wall_s);
        figures->values[COLUMN_WALL_TIME] = region->ranks.times.max;
        if (lag_s(part) > lag_s(region->most_uneven))
            region->most_uneven = part;
        if (!isnan(part->measured_j)) {
            figures->values[energy] += energy_shares[part->rank] * part->measured_j;
            figures->flags |= energy_shares[part->rank] < 1 ? ROW_SHARED : 0;
        }
    }
    find_usual_times(regions, node_ranks);
}

char *job_region_path(const struct job_regions *regions, size_t row)
{
    const struct region_figures *figures = &regions->merge.sum.rows[row].figures;
    if (figures->parent == NO_PARENT)
        return text_new("%s", figures->name);
    char *outer = job_region_path(regions, (size_t)figures->parent);
    char *path = text_new("%s/%s", outer, figures->name);
    free(outer);
    return path;
}

static void add_quantity(struct text_table *table, const char *mark, double value, const char *unit)
{
    if (isfinite(value))
        table_add_cell(table, NULL, "%s%s", mark, format_value(value, unit).text);
    else
        TABLE_ADD_CELLS(table, "");
}

static void add_region(struct text_table *table, const struct job_regions *regions, size_t index)
{
    const struct region_report *sum = &regions->merge.sum;
    const struct region_row *row = &sum->rows[index];
    const struct job_region *region = &regions->rows[index];
    const struct running_stats *times = &region->ranks.times;
    table_add_cell(table, NULL, "%*s%s", 2 * row->depth, "", row->figures.name);
    add_quantity(table, "", (double)times->count, "");
    add_quantity(table, "", row->figures.calls, "");
    add_quantity(table, "", region_row_value(row, region_report_find_column(sum, "energy_j")), "J");
    add_quantity(table, "~",
                 region_row_value(row, region_report_find_column(sum, "wall_energy_estimate_j")),
                 "J");
    add_quantity(table, "", times->min, "s");
    add_quantity(table, "", times->mean, "s");
    add_quantity(table, "", times->max, "s");
    table_add_cell(table, NULL, "%.0f%%", balance_imbalance_pct(&region->ranks));
    table_add_cell(table, NULL, "rank %zu", region->ranks.slowest);
    const struct rank_region *uneven = region->most_uneven;
    if (uneven)
        table_add_cell(table, NULL, "%u of rank %u, +%.0f%%", uneven->thread.label.number,
                       uneven->rank, uneven->thread.imbalance_pct);
    table_end_row(table);
}

void job_regions_print(FILE *stream, const struct job_regions *regions)
{
    static const struct table_column columns[] = {
        {"region"},
        {"ranks", ALIGN_RIGHT},
        {"calls", ALIGN_RIGHT},
        {"energy", ALIGN_RIGHT},
        {"energy", ALIGN_RIGHT},
        {"min", ALIGN_RIGHT},
        {"mean", ALIGN_RIGHT},
        {"max", ALIGN_RIGHT},
        {"imbalance", ALIGN_RIGHT},
        {"slowest"},
        {"slowest thread"},
    };
    const struct region_report *sum = &regions->merge.sum;
    if (sum->row_count == 0)
        return;
    struct text_table table = TABLE(stream, 2, columns);
    size_t *order = must(region_report_order(sum));
    for (size_t i = 0; i < sum->row_count; i++)
        add_region(&table, regions, order[i]);
    free(order);
    table_print(&table);
    fputc('\n', stream);
}

json_t *slow_thread_to_json(const struct rank_region *part)
{
    const struct slow_thread *thread = &part->thread;
    return must(json_pack("{sI sI sb so so so}", "rank", (json_int_t)part->rank, "thread",
                          (json_int_t)thread->label.number, "openmp", (int)thread->label.is_openmp,
                          "time_s", json_quantity(thread->time_s), "typical_s",
                          json_quantity(thread->typical_s), "imbalance_pct",
                          json_quantity(thread->imbalance_pct)));
}

json_t *job_regions_to_json(const struct job_regions *regions)
{
    json_t *document = must(region_report_to_json(&regions->merge.sum)), *row;
    json_t *rows = json_incref(json_object_get(document, "regions"));
    size_t *order = must(region_report_order(&regions->merge.sum)), index;
    json_array_foreach (rows, index, row) {
        const struct job_region *region = &regions->rows[order[index]];
        if (!balance_to_json(json_object_get(row, "meters"), "rank", &region->ranks))
            out_of_memory();
        json_object_update_new(
            row, must(json_pack("{sI sI}", "ranks", (json_int_t)region->ranks.times.count,
                                "slowest_rank", (json_int_t)region->ranks.slowest)));
        if (region->most_uneven)
            json_object_set_new(row, "most_uneven_team", slow_thread_to_json(region->most_uneven));
    }
    free(order);
    json_decref(document);
    return rows;
}
