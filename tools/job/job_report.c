/* A job's report, as text and as JSON. */
#include "job/job.h"

#include "output/table.h"
#include "util/alloc.h"

#include <stdlib.h>

enum { MAX_LAGGARDS_SHOWN = 5 };

static const char *const problem_names[PROBLEM_COUNT] = {
    [PROBLEM_MISSING] = "missing", [PROBLEM_SLOW] = "slow", [PROBLEM_HOT] = "hot"};

static void add_total(struct text_table *table, const struct job *job, const char *label,
                      const char *name, const char *remark)
{
    const struct figure *figure = figures_find(&job->figures, name);
    if (figure)
        table_add_figure(table, label, figure, "%s%s%s%s%s%s", watt_hours_prefix(figure).text,
                         remark, isnan(figure->low) ? "" : "; ", format_range(figure).text,
                         *figure->record.note ? "; " : "", figure->record.note);
}

static void print_totals(FILE *stream, const struct job *job)
{
    struct text_table table = report_table(stream);
    add_total(&table, job, "wall time", "cmd.wall_s", "of the longest node");
    add_total(&table, job, "CPU time", "cmd.cpu_s", "of all ranks");
    for (size_t kind = 0; kind < ENERGY_KINDS; kind++) {
        const struct figure *power = figures_find(&job->figures, energy_meters[kind].power);
        if (power)
            add_total(&table, job, energy_meters[kind].title, energy_meters[kind].energy,
                      format_figure(power).text);
    }
    add_total(&table, job, "GPU energy", GPU_TOTAL_ENERGY,
              format_figure(figures_find(&job->figures, GPU_TOTAL_POWER)).text);
    add_total(&table, job, "carbon", "system.carbon_estimate_g", "of whole nodes");
    add_total(&table, job, "real clock", "system.clock_mhz", "mean of the nodes");
    add_total(&table, job, "temperature", "system.temp_c", "peak");
    table_print(&table);
}

static void add_node(struct text_table *table, const struct job_node *node)
{
    const char *energy = energy_meters[energy_kind_in_figures(&node->figures)].energy;
    const char *names[] = {"cmd.wall_s", "cmd.cpu_s", energy, "system.clock_mhz", "system.temp_c"};
    TABLE_ADD_CELLS(table, node->name, format_value((double)node->rank_count, "").text);
    for (size_t i = 0; i < LENGTH(names); i++)
        TABLE_ADD_CELLS(table, format_figure(figures_find(&node->figures, names[i])).text);
    table_end_row(table);
}

static bool has_problem(const struct job_node *node)
{
    return node->problems[PROBLEM_MISSING] || node->problems[PROBLEM_SLOW] ||
           node->problems[PROBLEM_HOT];
}

static void print_nodes(FILE *stream, const struct job *job)
{
    static const struct table_column columns[] = {{"node"},
                                                  {"ranks", ALIGN_RIGHT},
                                                  {"wall", ALIGN_RIGHT, 8},
                                                  {"CPU", ALIGN_RIGHT, 8},
                                                  {"energy", ALIGN_RIGHT, 8},
                                                  {"clock", ALIGN_RIGHT, 10},
                                                  {"peak", ALIGN_RIGHT, 6}};
    struct text_table table = TABLE(stream, 2, columns);
    size_t left_out = 0;
    for (size_t i = 0; i < job->node_count; i++) {
        if (i < MAX_REPORT_ROWS || has_problem(&job->nodes[i]))
            add_node(&table, &job->nodes[i]);
        else
            left_out++;
    }
    fputc('\n', stream);
    table_print(&table);
    if (left_out)
        fprintf(stream, "  and %zu more with no problems (--json lists them)\n", left_out);
    fputc('\n', stream);
}

static void print_finding(FILE *stream, const char *label, const char *subject, const char *text)
{
    print_styled(stream, SGR_WARNING, "  %s: ", label);
    print_styled(stream, NULL, "%s%s%s\n", subject ? subject : "", subject ? ": " : "", text);
}

static void print_ranks(FILE *stream, const char *label, const struct rank_list *list,
                        const char *text)
{
    char *ranks = rank_list_text(list);
    if (list->count)
        print_finding(stream, label, ranks, text);
    free(ranks);
}

static void print_laggards(FILE *stream, const struct job *job, const struct laggards *laggards)
{
    for (size_t i = 0; i < laggards->count && i < MAX_LAGGARDS_SHOWN; i++) {
        const struct laggard *laggard = &laggards->items[i];
        const struct rank_region *part = laggard->part;
        char *path = job_region_path(&job->regions, part->row);
        char *subject =
            laggards == &job->slow_ranks
                ? text_new("rank %u", part->rank)
                : text_new("%s of rank %u", thread_title(part->thread.label).text, part->rank);
        char *text =
            text_new("%s in %s, against a typical %s", format_value(laggard->time_s, "s").text,
                     path, format_value(laggard->typical_s, "s").text);
        print_finding(stream, "slow", subject, text);
        free(text);
        free(subject);
        free(path);
    }
    if (laggards->count > MAX_LAGGARDS_SHOWN)
        fprintf(stream, "  and %zu more with shorter delays (--json lists them)\n",
                laggards->count - MAX_LAGGARDS_SHOWN);
}

static void print_findings(FILE *stream, const struct job *job)
{
    bool any = job->missing.count > 0;
    print_ranks(stream, "failed", &job->failed, "non-zero exit status");
    print_ranks(stream, "missing", &job->without_file,
                "never started, or cannot reach the directory");
    print_ranks(stream, "missing", &job->damaged, "damaged or unreadable file");
    for (size_t i = 0; i < json_array_size(job->absent); i++)
        print_finding(stream, "missing", json_string_value(json_array_get(job->absent, i)),
                      "no rank reported from this node");
    for (enum node_problem problem = 0; problem < PROBLEM_COUNT; problem++) {
        for (const struct job_node *node = job->nodes; node < job->nodes + job->node_count;
             node++) {
            if (node->problems[problem])
                print_finding(stream, problem_names[problem], node->name, node->problems[problem]);
            any |= node->problems[problem] != NULL;
        }
    }
    print_laggards(stream, job, &job->slow_ranks);
    print_laggards(stream, job, &job->slow_threads);
    for (size_t i = 0; i < json_array_size(job->warnings); i++)
        print_finding(stream, "warning", NULL, json_string_value(json_array_get(job->warnings, i)));
    if (job->missing.count)
        fprintf(stream, "  The totals leave out %zu of %zu ranks.\n", job->missing.count,
                job->size);
    if (!any)
        fputs("  No node was found slow, hot or missing.\n", stream);
}

void job_print(FILE *stream, const struct job *job)
{
    char *title = job_title(&job->ranks[0].launch);
    print_styled(stream, SGR_BOLD, "%s", job->ranks[0].command);
    size_t nodes = job->node_count + json_array_size(job->absent);
    print_styled(stream, NULL, "  (%s on %zu node%s)\n\n", title, nodes, nodes == 1 ? "" : "s");
    free(title);

    print_totals(stream, job);
    print_nodes(stream, job);
    job_print_ranks(stream, job);
    job_regions_print(stream, &job->regions);
    print_findings(stream, job);
}

static json_t *ranks_to_json(const struct rank_list *list)
{
    json_t *numbers = must(json_array());
    for (size_t i = 0; i < list->count; i++)
        json_array_append_new(numbers, json_integer((json_int_t)list->numbers[i]));
    return numbers;
}

static json_t *node_to_json(const struct job_node *node)
{
    json_t *ranks = must(json_array()), *findings = must(json_object());
    for (size_t i = 0; i < node->rank_count; i++)
        json_array_append_new(ranks, json_integer((json_int_t)node->ranks[i].launch.rank));
    for (enum node_problem problem = 0; problem < PROBLEM_COUNT; problem++)
        if (node->problems[problem])
            json_object_set_new(findings, problem_names[problem],
                                json_text(node->problems[problem]));
    return must(json_pack("{s:o, s:o, s:o, s:s, s:o}", "name", json_text(node->name), "ranks",
                          ranks, "findings", findings, "energy_meter",
                          energy_meters[energy_kind_in_figures(&node->figures)].energy, "meters",
                          figures_to_json(&node->figures)));
}

static json_t *nodes_with(const struct job *job, enum node_problem problem)
{
    json_t *names = must(json_array());
    for (size_t i = 0; i < job->node_count; i++)
        if (job->nodes[i].problems[problem])
            json_array_append_new(names, json_text(job->nodes[i].name));
    return names;
}

json_t *job_to_json(const struct job *job)
{
    const char *id = job->ranks[0].launch.job;
    json_t *nodes = must(json_array()), *missing = nodes_with(job, PROBLEM_MISSING);
    json_array_extend(missing, job->absent);
    for (size_t i = 0; i < job->node_count; i++)
        json_array_append_new(nodes, node_to_json(&job->nodes[i]));
    json_t *document = must(json_pack(
        "{so so si so so so so so sO so so}", "job", json_text(*id ? id : NULL), "command",
        json_text(job->ranks[0].command), "ranks", (int)job->size, "missing_ranks",
        ranks_to_json(&job->missing), "failed_ranks", ranks_to_json(&job->failed), "missing_nodes",
        missing, "slow_nodes", nodes_with(job, PROBLEM_SLOW), "hot_nodes",
        nodes_with(job, PROBLEM_HOT), "warnings", job->warnings, "meters",
        figures_to_json(&job->figures), "nodes", nodes));
    json_object_set_new(document, "damaged_ranks", ranks_to_json(&job->damaged));
    json_object_update_new(document, job_ranks_to_json(job));
    json_object_set_new(document, "regions", job_regions_to_json(&job->regions));
    return document;
}
