#include "output/json.h"
#include "ps/observe.h"
#include "ps/usage_report.h"
#include "sampling_options.h"

#define SORT_KEYS "cpu|energy|wait|throttled|memory"

/* The kernel counts busy time in ticks of 10 ms. */
#define SHORTEST_DURATION (100 * MILLISECOND)

enum { TEXT_ROWS = 15 };

static struct {
    int64_t duration_ns;
    const char *sort;
    uint64_t count;
    bool json;
    struct sampling_options sampling;
} given = {.duration_ns = SECOND, .sort = "cpu"};

static const struct command_option options[] = {
    {"duration", 0, "TIME", "measure for this long (default 1s)",
     .duration_ns = &given.duration_ns},
    {"sort", 0, SORT_KEYS, "put the highest of this first (default cpu)", .text = &given.sort},
    {"count", 'n', "N", "list at most N services and N processes (default 15; in JSON, all)",
     .count = &given.count},
    MODEL_OPTIONS(given.sampling.model),
    JSON_OPTION(given.json),
    {0},
};

static int measure_and_report(const struct source_options *sources, enum usage_column order)
{
    struct attribution_table table;
    struct attribution_options wanted = {{MAX_CGROUPS, INT64_MAX}, .has_processes = true};
    struct usage_report report = {&table, order, given.json ? SIZE_MAX : TEXT_ROWS, json_array()};
    if (given.count)
        report.most_rows = given.count;
    if (attribution_open(&table, &wanted) < 0)
        json_append_printf(report.warnings, "no services are listed: %s", error_text());

    int status = observe_usage(&table, sources, given.duration_ns);
    if (status == 0) {
        add_usage_warnings(&report);
        if (given.json)
            json_print(stdout, usage_to_json(&report));
        else
            print_usage_text(stdout, &report);
    }
    json_decref(report.warnings);
    attribution_close(&table);
    return status;
}

static int run_ps(char **operands)
{
    struct source_options sources = {0};
    enum usage_column order = 0;
    if (*operands)
        return unexpected_operand(*operands);
    while (order < USAGE_COLUMNS && strcmp(given.sort, usage_columns[order].name) != 0)
        order++;
    if (order == USAGE_COLUMNS)
        return usage_error("--sort: '%s' is not one of " SORT_KEYS, given.sort);
    if (given.duration_ns < SHORTEST_DURATION)
        return usage_error("--duration: it must be at least 100ms");
    if (read_sampling_options(&given.sampling, &sources))
        return EXIT_USAGE;
    return measure_and_report(&sources, order) < 0 ? failure() : EXIT_SUCCESS;
}

const struct command ps_command = {
    .name = "ps",
    .summary = "show which services and processes use the CPU and the energy",
    .usage = "[OPTION...]",
    .details = "Lists systemd units, containers, pods, Slurm jobs and other cgroups, and then "
               "processes, each with its CPU time, its share of the energy above idle, its time "
               "waiting for a CPU, quota throttling and memory. A cgroup's figures include its "
               "short-lived processes, and leave out its listed children. Needs no privileges.",
    .example = "prony ps --duration 2s --sort wait",
    .options = options,
    .run = run_ps,
};
