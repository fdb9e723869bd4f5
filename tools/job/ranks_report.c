/* The row of each rank in a job's report. */
#include "job/job.h"

#include "output/table.h"
#include "util/alloc.h"

#include <stdlib.h>

static const char *const rank_meters[] = {"cmd.wall_s", "cmd.cpu_s", "cmd.energy_estimate_j",
                                          "cmd.wall_energy_estimate_j", "cmd.peak_rss_bytes"};

static bool has_problem(const struct job_rank_entry *entry)
{
    return !entry->rank->finished || entry->rank->exit_code != 0 || entry->is_slow;
}

static void add_rank(struct text_table *table, const struct rank *rank)
{
    table_add_cell(table, NULL, "%zu", rank->launch.rank);
    TABLE_ADD_CELLS(table, rank->node);
    for (size_t i = 0; i < LENGTH(rank_meters); i++) {
        const struct figure *figure = figures_find(&rank->figures, rank_meters[i]);
        TABLE_ADD_CELLS(table, figure ? format_figure(figure).text : "");
    }
    if (!rank->finished)
        TABLE_ADD_CELLS(table, "no result");
    else if (rank->exit_code != 0)
        table_add_cell(table, NULL, "exit status %d", rank->exit_code);
    table_end_row(table);
}

void job_print_ranks(FILE *stream, const struct job *job)
{
    static const struct table_column columns[] = {
        {"rank", ALIGN_RIGHT},   {"node"},
        {"wall", ALIGN_RIGHT},   {"CPU", ALIGN_RIGHT},
        {"energy", ALIGN_RIGHT}, {"energy", ALIGN_RIGHT},
        {"memory", ALIGN_RIGHT}, {""},
    };
    struct text_table table = TABLE(stream, 2, columns);
    size_t usual = 0, unusual = 0, shown = 0;
    for (const struct job_rank_entry *entry = job->entries; entry < job->entries + job->size;
         entry++) {
        if (entry->rank && ++*(has_problem(entry) ? &unusual : &usual) <= MAX_REPORT_ROWS) {
            add_rank(&table, entry->rank);
            shown++;
        }
    }
    table_print(&table);
    if (shown < job->rank_count)
        fprintf(stream, "  and %zu more (--json lists them)\n", job->rank_count - shown);
    fputc('\n', stream);
}

static json_t *rank_to_json(const struct rank *rank)
{
    json_t *meters = must(json_object());
    for (size_t i = 0; i < LENGTH(rank_meters); i++) {
        const struct figure *figure = figures_find(&rank->figures, rank_meters[i]);
        if (figure)
            json_object_set_new(meters, rank_meters[i], figure_to_json(figure));
    }
    return must(json_pack(
        "{si so so so}", "rank", (int)rank->launch.rank, "node", json_text(rank->node), "exit_code",
        rank->finished ? json_integer(rank->exit_code) : json_null(), "meters", meters));
}

static json_t *with_region(json_t *finding, const struct job *job, const struct rank_region *part)
{
    char *path = job_region_path(&job->regions, part->row);
    json_object_set_new(finding, "region", json_text(path));
    free(path);
    return finding;
}

static json_t *slow_rank_to_json(const struct job *job, const struct rank_region *part)
{
    return must(json_pack("{si so so}", "rank", (int)part->rank, "time_s",
                          json_quantity(part->wall_s), "typical_s",
                          json_quantity(job->regions.rows[part->row].wall.typical_s)));
}

json_t *job_ranks_to_json(const struct job *job)
{
    json_t *rows = must(json_array()), *ranks = must(json_array()), *threads = must(json_array());
    for (size_t i = 0; i < job->size; i++)
        if (job->entries[i].rank)
            json_array_append_new(rows, rank_to_json(job->entries[i].rank));
    for (size_t i = 0; i < job->slow_ranks.count; i++) {
        const struct rank_region *part = job->slow_ranks.items[i].part;
        json_array_append_new(ranks, with_region(slow_rank_to_json(job, part), job, part));
    }
    for (size_t i = 0; i < job->slow_threads.count; i++) {
        const struct rank_region *part = job->slow_threads.items[i].part;
        json_array_append_new(threads, with_region(slow_thread_to_json(part), job, part));
    }
    return must(
        json_pack("{so so so}", "per_rank", rows, "slow_ranks", ranks, "slow_threads", threads));
}
