#include "base/atomic_file.h"
#include "base/clock.h"
#include "base/number.h"
#include "compare/benchmark.h"
#include "compare/command_line.h"
#include "compare/expansion.h"
#include "compare/parameters.h"
#include "compare/report.h"
#include "compare/report_files.h"
#include "output/json.h"
#include "output/output.h"
#include "process/signals.h"
#include "sampling_options.h"
#include "util/alloc.h"

#define DEFAULT_DURATION        (30 * SECOND)
#define SINGLE_COMMAND_DURATION (3 * SECOND)
#define DEFAULT_TOLERANCE_PCT   5

enum { DEFAULT_MIN_ROUNDS = 10 };

static struct {
    struct sampling_options sampling;
    struct report_files reports;
    bool no_shell, ignore_failure, show_output;
    const char *warmups, *by, *seed, *save, *baseline, *shell, *input, *step;
    struct text_list names, setups, prepares, cleanups, lists, scans;
    uint64_t runs, min_runs, max_runs;
    int64_t duration_ns;
    double tolerance_pct;
} given = {.by = "wall", .tolerance_pct = NAN};

static const struct command_option options[] = {
    {"runs", 'r', "N", "run each command exactly N times", .count = &given.runs},
    {"min-runs", 'm', "N", "run each command at least N times (default 10)",
     .count = &given.min_runs, .most = MAX_ROUNDS},
    {"max-runs", 'M', "N", "run each command at most N times (default 200)",
     .count = &given.max_runs, .most = MAX_ROUNDS},
    {"duration", 0, "TIME", "stop after TIME, once --min-runs are done (default 30s)",
     .duration_ns = &given.duration_ns},
    {"warmup", 'w', "N", "warm-up rounds (default 3, or fewer if they take over 1s)",
     .text = &given.warmups},
    {"seed", 0, "N", "seed for the random order of runs", .text = &given.seed},

    {"command-name", 0, "NAME", "name a command; repeat it for the next", .texts = &given.names,
     .other_letter = 'n'},
    {"parameter-list", 'L', "NAME A,B", "put each value for {NAME}", .texts = &given.lists,
     .extra_words = 1},
    {"parameter-scan", 'P', "NAME MIN MAX", "put each number for {NAME}", .texts = &given.scans,
     .extra_words = 2},
    {"parameter-step-size", 'D', "STEP", "the step of a scan (default 1)", .text = &given.step},
    {"setup", 's', "COMMAND", "run COMMAND before the first run", .texts = &given.setups},
    {"prepare", 0, "COMMAND", "run COMMAND, untimed, before every run", .texts = &given.prepares,
     .other_letter = 'p'},
    {"cleanup", 'c', "COMMAND", "run COMMAND after the last run", .texts = &given.cleanups},
    {"input", 0, "FILE", "give every run FILE as its standard input", .text = &given.input},
    {"shell", 'S', "SHELL", "run the commands with SHELL -c, or with 'none'", .text = &given.shell},
    {"no-shell", 'N', NULL, "the same as --shell none", .flag = &given.no_shell},
    {"ignore-failure", 0, NULL, "measure commands that fail, too", .flag = &given.ignore_failure,
     .other_letter = 'i'},
    {"show-output", 0, NULL, "do not discard the commands' output", .flag = &given.show_output},

    {"by", 0, "wall|cpu|adjusted|cycles|energy", "the metric to compare (default wall)",
     .text = &given.by},
    {"save", 0, "FILE", "save the runs to FILE as a baseline", .text = &given.save},
    {"baseline", 0, "FILE", "compare each command with its runs in FILE", .text = &given.baseline},
    {"tolerance", 0, "PERCENT",
     "allowed regression from the baseline (default 5%), or else from the first command",
     .percent = &given.tolerance_pct},
    MODEL_OPTIONS(given.sampling.model),

    JSON_OPTION(given.reports.is_main_json),
    {"output", 'o', "FILE", "write the report to FILE instead of standard output",
     .text = &given.reports.paths[REPORT_MAIN]},
    {"export-json", 0, "FILE", "also write the JSON report to FILE",
     .text = &given.reports.paths[REPORT_JSON]},
    {"export-csv", 0, "FILE", "also write the table to FILE as CSV",
     .text = &given.reports.paths[REPORT_CSV]},
    {"export-markdown", 0, "FILE", "also write the table to FILE as Markdown",
     .text = &given.reports.paths[REPORT_MARKDOWN]},
    {0},
};

static int read_parameters(json_t *parameters)
{
    for (const char **list = given.lists.items; *list; list += 2)
        if (parameters_add_list(parameters, list[0], list[1]) < 0)
            return usage_error("--parameter-list: %s", error_text());
    for (const char **scan = given.scans.items; *scan; scan += 3)
        if (parameters_add_scan(parameters, scan[0], scan[1], scan[2], given.step) < 0)
            return usage_error("--parameter-scan: %s", error_text());
    if (given.step && !given.scans.count)
        return usage_error("--parameter-step-size needs --parameter-scan");
    return 0;
}

static int read_commands(char **operands, size_t capacity, struct comparison *comparison)
{
    struct command_patterns patterns = {
        .commands = (const char *const *)operands,
        .names = given.names.items,
        .setups = given.setups.items,
        .prepares = given.prepares.items,
        .cleanups = given.cleanups.items,
        .input = same_text(given.input, "null") ? NULL : given.input,
        .parameters = must(json_object()),
    };
    int status = read_parameters(patterns.parameters);
    if (status == 0 && expand_commands(&patterns, capacity, comparison) < 0)
        status = usage_error("%s", error_text());
    json_decref(patterns.parameters);
    if (status == 0 && comparison->against_first && comparison->count < 2)
        return usage_error("--tolerance needs --baseline, or a second command");
    return status;
}

static int read_rounds(struct benchmark_options *settings)
{
    if (given.runs == 1 || given.runs > MAX_ROUNDS || given.max_runs == 1)
        return usage_error("--%sruns: from 2 to %d", given.runs ? "" : "max-", MAX_ROUNDS);
    if (given.runs && (given.duration_ns || given.min_runs || given.max_runs))
        return usage_error("give --runs or %s, not both", given.duration_ns ? "--duration"
                                                          : given.min_runs  ? "--min-runs"
                                                                            : "--max-runs");
    if (given.max_runs && given.min_runs > given.max_runs)
        return usage_error("--min-runs is more than --max-runs");
    uint64_t warmups = 0;
    if (given.warmups && (!parse_u64(given.warmups, &warmups) || warmups > MAX_ROUNDS))
        return usage_error("--warmup: '%s' is not from 0 to %d", given.warmups, MAX_ROUNDS);

    size_t least = given.runs ? given.runs : given.min_runs ? given.min_runs : DEFAULT_MIN_ROUNDS;
    size_t most = given.runs ? given.runs : given.max_runs;
    settings->min_rounds = least < 2 ? 2 : least;
    settings->max_rounds = most ? most : least > DEFAULT_ROUNDS ? least : DEFAULT_ROUNDS;
    settings->may_stop_early = !given.runs && !given.save && !given.baseline;
    settings->warmups = given.warmups ? (int)warmups : AUTOMATIC;
    return 0;
}

static int64_t time_limit(const struct comparison *comparison)
{
    if (given.duration_ns)
        return given.duration_ns;
    bool has_test = comparison->count > 1 || given.save || given.baseline;
    return has_test ? DEFAULT_DURATION : SINGLE_COMMAND_DURATION;
}

static int read_runner_options(struct runner_options *runner)
{
    if (given.no_shell && given.shell)
        return usage_error("give --shell or --no-shell, not both");
    given.no_shell |= same_text(given.shell, "none");
    runner->shell = given.no_shell || same_text(given.shell, "default") ? NULL : given.shell;
    runner->ignore_failure = given.ignore_failure;
    runner->show_output = given.show_output;
    return read_sampling_options(&given.sampling, &runner->sources);
}

/* All commands use a shell or none does, so that its start-up time favours none of them. */
static bool uses_shell(const struct comparison *comparison)
{
    bool needed = given.shell || (comparison->baseline && comparison->baseline->shell);
    for (size_t i = 0; i < comparison->count; i++)
        needed |= needs_shell(comparison->candidates[i].command);
    return needed && !given.no_shell;
}

static int read_test(struct comparison *comparison)
{
    comparison->seed = (uint32_t)clock_ns(CLOCK_REALTIME);
    if (given.seed && (!parse_u64(given.seed, &comparison->seed) || comparison->seed > UINT32_MAX))
        return usage_error("--seed: '%s' is not from 0 to %u", given.seed, UINT32_MAX);
    while (strcmp(given.by, compare_metrics[comparison->by].option) != 0)
        if (++comparison->by == METRIC_CLOCK)
            return usage_error("--by: '%s' is not wall, cpu, adjusted, cycles or energy", given.by);
    comparison->against_first = !isnan(given.tolerance_pct) && !given.baseline;
    comparison->tolerance_pct =
        isnan(given.tolerance_pct) ? DEFAULT_TOLERANCE_PCT : given.tolerance_pct;
    return 0;
}

static int check_paths(void)
{
    if (same_text(given.save, "-"))
        return usage_error("--save needs a file; --json prints the same document");
    const char *report = given.reports.paths[REPORT_MAIN];
    if (same_text(report, "null") || same_text(report, "pipe") || same_text(report, "inherit"))
        notice("warning: --output names the report's file, so the report goes to ./%s; use "
               "--show-output to see the commands' output",
               report);
    if (same_file(given.save, given.input))
        return usage_error("--save would overwrite the input %s", given.save);
    if (report_files_check(&given.reports, given.baseline, "baseline") < 0 ||
        report_files_check(&given.reports, given.save, "baseline") < 0 ||
        report_files_check(&given.reports, given.input, "input") < 0)
        return usage_error("%s", error_text());
    return 0;
}

static int save(const struct comparison *comparison, const char *obstacle)
{
    if (obstacle)
        return fail(-ECANCELED, "%s was not saved, because of the %s", given.save, obstacle);
    json_t *document = comparison_to_json(comparison);
    int status = json_save(given.save, document);
    json_decref(document);
    return status;
}

static void print_error_output(char *text)
{
    if (text)
        notice("its standard error was:");
    for (char *line; (line = strsep(&text, "\n")) && (text || *line);) {
        for (char *c = line; (c = strpbrk(c, "\t\r"));)
            *c = ' ';
        print_styled(stderr, NULL, "    %s\n", line);
    }
}

static void notice_if_setups_differ(const struct comparison *comparison)
{
    bool differ = false;
    for (size_t i = 1; i < comparison->count; i++)
        differ |= !same_text(comparison->candidates[i].setup, comparison->candidates[0].setup);
    if (differ)
        notice("the setups differ, so each runs again whenever its command follows another");
}

static int compare(const struct benchmark_options *settings, struct comparison *comparison,
                   struct benchmark_ending *ending)
{
    notice_if_setups_differ(comparison);
    int status = report_files_open(&given.reports);
    if (status == 0)
        status = benchmark_run(settings, comparison, ending);
    if (status == 0 && given.baseline)
        comparison_test_baseline(comparison);
    if (status < 0 ||
        (comparison_is_gate(comparison) && baseline_check_result(comparison, given.baseline) < 0)) {
        report_files_abandon(&given.reports);
        return failure();
    }

    signal(SIGPIPE, SIG_IGN);
    bool regressed = comparison_has_regression(comparison);
    status = report_files_write(&given.reports, comparison) ? regressed : EXIT_FAILURE;

    const char *obstacle = ending->interruption ? "interruption" : regressed ? "regression" : NULL;
    return given.save && save(comparison, obstacle) < 0 ? failure() : status;
}

static int run_compare(char **operands)
{
    struct benchmark_options settings = {0};
    struct comparison baseline = {0}, comparison = {.baseline = given.baseline ? &baseline : NULL};
    if (read_rounds(&settings) || read_test(&comparison) || check_paths() ||
        read_runner_options(&settings.runner) ||
        read_commands(operands, settings.max_rounds, &comparison)) {
        comparison_free(&comparison);
        return EXIT_USAGE;
    }

    bool ready = (!given.save || atomic_file_check(given.save) == 0) &&
                 (!given.baseline || (comparison_load(given.baseline, &baseline) == 0 &&
                                      baseline_check_commands(&comparison, given.baseline) == 0));
    settings.duration_ns = time_limit(&comparison);
    comparison.shell = uses_shell(&comparison);
    struct benchmark_ending ending = {0};
    int status = ready ? compare(&settings, &comparison, &ending) : failure();
    print_error_output(ending.error_output);
    if (ending.cleanup_error) {
        notice("%s", ending.cleanup_error);
        print_error_output(ending.cleanup_output);
        status = EXIT_FAILURE;
    }

    free(ending.error_output);
    free(ending.cleanup_error);
    free(ending.cleanup_output);
    comparison_free(&comparison);
    comparison_free(&baseline);
    return exit_like(ending.interruption ? EXIT_SIGNAL_BASE + ending.interruption : status,
                     ending.interruption);
}

const struct command compare_command = {
    .name = "compare",
    .summary = "benchmark commands against each other, with confidence intervals",
    .usage = "[OPTION...] 'COMMAND'...",
    .details =
        "Runs the commands in rounds, in random order and with their output discarded, until one "
        "is significantly better than the others or each has run 200 times. --setup, --prepare and "
        "--cleanup may be given once, or once for each command. Exits with 1 if a command fails, "
        "or is worse than its baseline or the first command by more than the tolerance.",
    .example = "prony compare 'gzip -c big.tar' 'zstd -c big.tar'",
    .options = options,
    .run = run_compare,
};
