#include "efficiency/report.h"

#include "base/text.h"
#include "output/html_page.h"
#include "output/notice.h"
#include "output/table.h"
#include "util/alloc.h"

static const struct {
    const char *key, *words;
} verdicts[] = {
    [TOO_CLOSE] = {"too-close", "too close to tell: the ranges overlap"},
    [LEAST_POWER] = {"least-power", "draws the least power"},
    [ONLY_ONE] = {"only-one", "is the only one that carried this load"},
};

static const char *winner_of(const struct machine_ranking *ranking, const struct load_range *range)
{
    return range->verdict == TOO_CLOSE ? NULL : ranking->names[range->winner];
}

static void add_level(struct text_table *table, const struct replay_result *result,
                      const struct result_level *level)
{
    table_add_cell(table, NULL, "%g%%", given_level_pct(level));
    TABLE_ADD_CELLS(table, format_value(level->throughput_pct, "%").text,
                    format_figure(known_figure(&level->power)).text,
                    format_figure(known_figure(&level->efficiency)).text);
    table_add_cell(table, SGR_GOOD, "%s",
                   level == result->best && result->level_count > 1 ? "best" : "");
    table_add_cell(table, SGR_WARNING, "%s", level->disturbed ? "disturbed" : "");
    table_end_row(table);
}

static void print_machine(FILE *stream, const struct replay_result *result, const char *name)
{
    static const struct table_column columns[] = {{"level", ALIGN_RIGHT},
                                                  {"throughput", ALIGN_RIGHT},
                                                  {"power", ALIGN_RIGHT, 9},
                                                  {"work per joule", ALIGN_RIGHT},
                                                  {""},
                                                  {""}};
    print_styled(stream, SGR_BOLD, "%s", name);
    print_styled(stream, NULL, ": %s", result->model_name);
    if (!isnan(result->cpus))
        fprintf(stream, ", %.0f CPU%s", result->cpus, result->cpus == 1 ? "" : "s");
    fputc('\n', stream);

    struct text_table table = TABLE(stream, 2, columns);
    for (size_t i = 0; i < result->level_count; i++)
        add_level(&table, result, &result->levels[i]);
    table_print(&table);
    if (is_graduated(result))
        fprintf(stream, "  Levels are shares of its maximum throughput, %s.\n",
                format_value(result->max_throughput_pct, "%").text);

    const struct figure *score = known_figure(&result->score);
    if (score) {
        print_styled(stream, SGR_BOLD, "  Score: %s", format_figure(score).text);
        fprintf(stream, " over %zu level%s", result->level_count,
                result->level_count == 1 ? "" : "s");
        if (!isnan(score->low))
            fprintf(stream, ", by a model: %s", format_range(score).text);
        fputc('\n', stream);
    }
    fputc('\n', stream);
}

static bool was_disturbed(const struct replay_result *result)
{
    for (size_t i = 0; i < result->level_count; i++)
        if (result->levels[i].disturbed)
            return true;
    return false;
}

static void print_ranges(FILE *stream, const struct machine_ranking *ranking)
{
    static const struct table_column columns[] = {
        {"from", ALIGN_RIGHT}, {"to", ALIGN_RIGHT}, {"winner"}, {"", .style = SGR_DIM}};
    struct text_table table = TABLE(stream, 2, columns);
    print_styled(stream, SGR_BOLD, "The most efficient machine at each throughput\n");
    for (size_t i = 0; i < ranking->range_count; i++) {
        const struct load_range *range = &ranking->ranges[i];
        const char *winner = winner_of(ranking, range);
        TABLE_ADD_ROW(&table, format_value(range->from_pct, "%").text,
                      format_value(range->to_pct, "%").text, winner ? winner : "none",
                      verdicts[range->verdict].words);
    }
    table_print(&table);
    print_styled(stream, NULL, "  Best score: %s\n",
                 ranking->best_score ? ranking->best_score : "no clear winner");
    for (size_t i = 0; i < ranking->count; i++)
        if (was_disturbed(&ranking->results[i]))
            print_styled(stream, SGR_WARNING, "  %s was disturbed, so it may rank too low.\n",
                         ranking->names[i]);
    fputc('\n', stream);
}

void machine_ranking_print(FILE *stream, const struct machine_ranking *ranking)
{
    for (size_t i = 0; i < ranking->count; i++)
        print_machine(stream, &ranking->results[i], ranking->names[i]);
    if (ranking->range_count > 0)
        print_ranges(stream, ranking);
    print_wrapped(stream, SGR_DIM,
                  "The original at full load has a throughput of 100%, and does 1,000 ms of work "
                  "per second.");
    print_warnings(stream, 0, ranking->warnings);
}

static json_t *level_to_json(const struct result_level *level)
{
    json_t *object = must(
        json_pack("{so so so so sb sb so}", "level_pct", json_quantity(level->level_pct),
                  "of_maximum_pct", json_quantity(level->of_maximum_pct), "throughput_pct",
                  json_quantity(level->throughput_pct), "load_pct",
                  json_quantity(carried_load_pct(level)), "reached", level->reached, "disturbed",
                  level->disturbed, "power_error_pct", json_quantity(level->power_error_pct)));
    json_set_figure(object, "power", &level->power);
    return object;
}

static json_t *machine_to_json(const struct replay_result *result, const char *name)
{
    json_t *levels = must(json_array());
    for (size_t i = 0; i < result->level_count; i++)
        json_array_append_new(levels, level_to_json(&result->levels[i]));
    json_t *object = must(json_pack("{so so so so so}", "name", json_text(name), "model_name",
                                    json_text(result->model_name), "cpus",
                                    json_quantity(result->cpus), "max_throughput_pct",
                                    json_quantity(result->max_throughput_pct), "levels", levels));
    replay_result_add_scores(result, object);
    return object;
}

json_t *machine_ranking_to_json(const struct machine_ranking *ranking)
{
    json_t *machines = must(json_array()), *ranges = must(json_array());
    for (size_t i = 0; i < ranking->count; i++)
        json_array_append_new(machines, machine_to_json(&ranking->results[i], ranking->names[i]));
    for (size_t i = 0; i < ranking->range_count; i++) {
        const struct load_range *range = &ranking->ranges[i];
        json_array_append_new(ranges,
                              json_pack("{so so so ss}", "from_pct", json_quantity(range->from_pct),
                                        "to_pct", json_quantity(range->to_pct), "winner",
                                        json_text(winner_of(ranking, range)), "verdict",
                                        verdicts[range->verdict].key));
    }
    return must(json_pack("{so so so so sO}", "profile", json_text(ranking->results->profile_name),
                          "machines", machines, "ranges", ranges, "best_score",
                          json_text(ranking->best_score), "warnings", ranking->warnings));
}

EMBED_PAGE(efficiency_page);

void machine_ranking_write_page(FILE *stream, const struct machine_ranking *ranking)
{
    html_page_write(stream, efficiency_page, machine_ranking_to_json(ranking));
}
