#include "throttle/throttle.h"

#include "base/text.h"
#include "client/energy.h"
#include "output/notice.h"
#include "output/table.h"
#include "util/alloc.h"

#include <stdlib.h>

enum { MAX_LISTED = 10 };

struct wording {
    const char *key, *words;
    const char *explanation; /* printed once below the table, or NULL */
};

static const struct wording decisions[DECISIONS] = {
    [DECISION_SINGLE] = {"single", "one thread"},
    [DECISION_UNTRIED] = {"untried"},
    [DECISION_KEPT] = {"kept", "fewer was slower"},
    [DECISION_THROTTLED] = {"throttled"},
};

static const struct wording reasons[UNTRIED_REASONS] = {
    [UNTRIED_TOO_BRIEF] = {"too_brief", "too brief",
                           "the region ran for too little time to complete a trial"},
    [UNTRIED_NO_PROGRESS] =
        {"no_progress", "too few steps",
         "barriers, dynamic loop chunks, tasks and calls were too far apart to measure progress, "
         "and no hardware counter showed any"},
    [UNTRIED_NO_METERS] = {"no_meters", "no meters",
                           "the meters gave no reading ('prony info' says why)"},
    [UNTRIED_NO_LOAD] = {"no_load", "low load", "the meters did not show a loaded machine"},
    [UNTRIED_ONE_CPU] = {"one_cpu", "one CPU", "the team may run on only one CPU"},
    [UNTRIED_INTERRUPTED] =
        {"interrupted", "trial cut short",
         "the team stalled when packed, started threads or processes, or used its affinity mask"},
};

/* Why the program's own runtime ran a region's tasks. */
static const struct wording fallbacks[TASK_SCHEDULERS] = {
    [FALLBACK_ONE_THREAD] = {"one_thread", "the team has one thread"},
    [FALLBACK_UNEXPECTED] = {"unexpected", "the region's first call made no tasks"},
    [FALLBACK_REQUESTED] = {"requested", "--runtime-tasks was given"},
    [FALLBACK_LIBOMP] = {"libomp", "the program uses libomp"},
    [FALLBACK_OLD_COMPILER] = {"old_compiler", "the code was built by a gcc before 4.9"},
    [FALLBACK_NESTING] = {"nesting", "the program can nest parallel regions"},
    [FALLBACK_MEMBARRIER] = {"membarrier", "the membarrier system call is unavailable"},
    [FALLBACK_LATE_LOADING] = {"late_loading", "the program can load libraries while it runs"},
    [FALLBACK_NEWER_FEATURE] = {"newer_feature",
                                "the program uses task features of OpenMP 5.1 or later"},
    [FALLBACK_TASKYIELD] = {"taskyield", "the program uses taskyield, so its tasks may poll"},
    [FALLBACK_NEST_LOCK] = {"nest_lock", "the program uses nestable locks"},
    [FALLBACK_TARGET] = {"target", "the program uses target constructs"},
    [FALLBACK_CANCELLATION] = {"cancellation", "the program uses cancellation"},
    [FALLBACK_DETACH] = {"detach", "the program uses detached tasks"},
    [FALLBACK_REDUCTION] = {"task_reduction", "the program uses task reductions"},
};

static const struct wording *wording_of(const struct team_result *region)
{
    return region->decision == DECISION_UNTRIED ? &reasons[region->reason]
                                                : &decisions[region->decision];
}

static const char *const shown[] = {"cmd.wall_s", "cmd.cpu_s", SENSOR_ENERGY_METERS,
                                    SAVED_CPU,    ADDED_TIME,  SAVED_ENERGY};

static double throttled_pct(const struct team_result *region)
{
    return 100 * region->counters[COUNTER_CUT_NS] / fmax(1, region->counters[COUNTER_NS]);
}

static json_t *region_to_json(const struct team_result *region)
{
    const struct code_location *at = &region->location;
    char *name = team_result_name(region, true);
    json_t *row = must(json_object());
    bool shrinks = region->method == METHOD_TEAM_SIZE, packs = region->method == METHOD_PACKING;
    const struct {
        const char *key;
        json_t *value;
    } fields[] = {
        {"name", json_text(name)},
        {"function", json_text(region->function)},
        {"file", json_text(region->file)},
        {"line", json_quantity(region->file ? (double)region->line : NAN)},
        {"object", json_text(*at->path ? at->path : NULL)},
        {"offset", json_quantity((double)at->offset)},
        {"decision", json_text(decisions[region->decision].key)},
        {"reason",
         json_text(region->decision == DECISION_UNTRIED ? wording_of(region)->key : NULL)},
        {"method", json_text(shrinks ? "team_size"
                             : packs ? "packing"
                                     : NULL)},
        {"progress", json_text(!shrinks && !packs                         ? NULL
                               : region->measure == PROGRESS_INSTRUCTIONS ? "instructions"
                                                                          : "steps")},
        {"tasks", json_text(region->tasks == TASKS_NONE        ? NULL
                            : region->tasks == TASKS_ON_QUEUES ? "prony"
                                                               : "runtime")},
        {"task_fallback", json_text(fallbacks[region->tasks].key)},
        {"max_cpus", json_quantity(packs ? (double)region->max_limit : NAN)},
        {"cpus", json_quantity(packs ? (double)region->limit : NAN)},
        {"max_threads", json_quantity(region->max_threads)},
        {"threads", json_quantity(shrinks ? region->limit : region->max_threads)},
        {"calls", json_quantity(region->counters[COUNTER_CALLS])},
        {"time_s", json_quantity(team_result_seconds(region, COUNTER_NS))},
        {"throttled_pct", json_quantity(throttled_pct(region))},
        {"added_time_estimate_s", json_quantity(team_result_seconds(region, COUNTER_ADDED_NS))},
        {"saved_cpu_estimate_s", json_quantity(region->saved_cpu_s)},
    };
    for (size_t i = 0; i < LENGTH(fields); i++)
        json_object_set_new(row, fields[i].key, fields[i].value);
    free(name);
    return row;
}

json_t *throttled_run_to_json(const struct throttled_run *result, const char *command)
{
    json_t *regions = must(json_array()), *warnings = must(json_array());
    json_t *all = figures_to_json(&result->run.figures), *meters = must(json_object());
    for (size_t i = 0; i < result->regions.count; i++)
        json_array_append_new(regions, region_to_json(&result->regions.items[i]));
    for (size_t i = 0; i < result->warning_count; i++)
        json_array_append_new(warnings, json_text(result->warnings[i]));
    for (size_t i = 0; i < LENGTH(shown); i++)
        if (json_object_get(all, shown[i]))
            json_object_set(meters, shown[i], json_object_get(all, shown[i]));
    json_decref(all);
    return must(json_pack("{s:o, s:s, s:i, s:o, s:o, s:o, s:o}", "command", json_text(command),
                          "energy_meter",
                          energy_meters[energy_kind_in_figures(&result->run.figures)].energy,
                          "exit_code", result->run.ending.exit_code, "max_slowdown_pct",
                          json_quantity(result->request.max_slowdown_pct), "warnings", warnings,
                          "meters", meters, "regions", regions));
}

static void add_region(struct text_table *table, const struct team_result *region)
{
    TABLE_ADD_CELLS(table, format_value(region->counters[COUNTER_CALLS], "").text,
                    format_value(team_result_seconds(region, COUNTER_NS), "s").text);
    if (region->method == METHOD_PACKING || region->method == METHOD_TEAM_SIZE)
        table_add_cell(table, NULL, "%u/%u %s", region->limit, region->max_limit,
                       region->method == METHOD_PACKING ? "CPUs" : "threads");
    else
        TABLE_ADD_CELLS(table, "-");
    bool has_estimate = region->counters[COUNTER_CUT_NS] > 0 && !isnan(region->saved_cpu_s);
    table_add_cell(table, NULL, has_estimate ? "~%s" : "-",
                   format_value(region->saved_cpu_s, "s").text);
    if (region->decision == DECISION_THROTTLED)
        table_add_cell(table, SGR_GOOD, "throttled %.0f%%", throttled_pct(region));
    else
        TABLE_ADD_CELLS(table, wording_of(region)->words);
    char *name = team_result_name(region, false);
    TABLE_ADD_ROW(table, name);
    free(name);
}

static void print_regions(FILE *stream, const struct team_results *regions)
{
    static const struct table_column columns[] = {
        {"calls", ALIGN_RIGHT},     {"time", ALIGN_RIGHT}, {"uses", ALIGN_RIGHT},
        {"CPU saved", ALIGN_RIGHT}, {"decision"},          {"region", ALIGN_WRAP}};
    struct text_table table = TABLE(stream, 2, columns);
    for (size_t i = 0; i < regions->count && i < MAX_LISTED; i++)
        add_region(&table, &regions->items[i]);
    table_print(&table);
    if (regions->count > MAX_LISTED)
        fprintf(stream, "  and %zu shorter, which --json lists\n", regions->count - MAX_LISTED);
    fputc('\n', stream);
}

static void print_totals(FILE *stream, const struct throttled_run *result)
{
    const struct figures *figures = &result->run.figures;
    const struct energy_meter *meter = &energy_meters[energy_kind_in_figures(figures)];
    struct text_table table = report_table(stream);
    table_add_figure(&table, "wall time", figures_find(figures, "cmd.wall_s"), "%s", "");
    table_add_figure(&table, "CPU time", figures_find(figures, "cmd.cpu_s"), "%s", "");
    table_add_figure(&table, meter->title, figures_find(figures, meter->energy), "%s", "");

    double saved_s = figures_value(figures, SAVED_CPU);
    table_add_figure(&table, "CPU saved", figures_find(figures, SAVED_CPU),
                     saved_s > 0 ? "%.0f%% of the unthrottled time, net of overhead"
                                 : "none; this is the cost of monitoring and trials",
                     100 * saved_s / (saved_s + figures_value(figures, "cmd.cpu_s")));
    const struct figure *added = figures_find(figures, ADDED_TIME);
    if (added)
        table_add_figure(&table, added->value < 0 ? "time saved" : "time added",
                         &(struct figure){added->record, fabs(added->value)},
                         "each region may be %g%% slower", result->request.max_slowdown_pct);
    const struct figure *energy = figures_find(figures, SAVED_ENERGY);
    table_add_figure(&table, "energy saved", energy, "%s", format_range(energy).text);
    table_print(&table);
}

static void explain_reasons(FILE *stream, const struct team_results *regions)
{
    for (const struct wording *reason = reasons; reason < reasons + UNTRIED_REASONS; reason++) {
        bool is_listed = false;
        for (size_t i = 0; i < regions->count && i < MAX_LISTED; i++)
            is_listed |= wording_of(&regions->items[i]) == reason;
        char label[32];
        text_format(label, sizeof label, "%s:", reason->words);
        if (is_listed)
            print_paragraph(stream, 2, SGR_DIM, label, reason->explanation);
    }
}

static void explain_tasks(FILE *stream, const struct team_results *regions)
{
    size_t counts[TASK_SCHEDULERS] = {0};
    for (size_t i = 0; i < regions->count; i++)
        counts[regions->items[i].tasks]++;
    for (size_t i = TASKS_NONE + 1; i < TASK_SCHEDULERS; i++) {
        if (counts[i] == 0)
            continue;
        const char *why = fallbacks[i].words;
        char *text = text_new(
            "in %zu region%s they ran on %s%s", counts[i], counts[i] > 1 ? "s" : "",
            why ? "the program's own runtime, because " : "Prony's work-stealing scheduler",
            why ? why : "");
        print_paragraph(stream, 2, SGR_DIM, "tasks:", text);
        free(text);
    }
}

void throttled_run_print(FILE *stream, const struct throttled_run *result, const char *command)
{
    print_styled(stream, SGR_BOLD, "\n%s", command);
    if (result->run.ending.exit_code)
        fprintf(stream, "  (exit status %d)", result->run.ending.exit_code);
    fputs("\n\n", stream);

    const struct team_results *regions = &result->regions;
    if (regions->count > 0)
        print_regions(stream, regions);
    print_totals(stream, result);
    fputc('\n', stream);

    explain_reasons(stream, regions);
    explain_tasks(stream, regions);
    if (regions->count > 0 && isnan(measured_energy_j(&result->run.figures)))
        print_paragraph(stream, 2, SGR_DIM, "not measured:", "energy ('prony info' says why)");
    for (size_t i = 0; i < result->warning_count; i++)
        print_warning(stream, 2, result->warnings[i]);
}
