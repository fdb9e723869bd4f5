#include "base/atomic_file.h"
#include "base/clock.h"
#include "base/number.h"
#include "compare/benchmark.h"
#include "compare/report.h"
#include "output/json.h"
#include "output/output.h"
#include "process/signals.h"
#include "sampling_options.h"

#define DEFAULT_DURATION      (30 * SECOND)
#define DEFAULT_TOLERANCE_PCT 5

static struct {
    struct sampling_options sampling;
    bool json;
    const char *output, *warmups, *prepare, *by, *seed, *save, *baseline;
    uint64_t runs;
    int64_t duration_ns;
    double tolerance_pct;
} given = {.by = "wall", .tolerance_pct = NAN};

static const struct command_option options[] = {
    {"runs", 'r', "N", "run each command exactly N times", .count = &given.runs},
    {"duration", 0, "TIME", "stop after TIME, but run at least 10 rounds (default 30s)",
     .duration_ns = &given.duration_ns},
    {"warmup", 'w', "N", "warm-up rounds (default 3, or fewer if they take over 1s)",
     .text = &given.warmups},
    {"prepare", 0, "COMMAND", "run COMMAND, untimed, before every run", .text = &given.prepare},
    {"by", 0, "wall|cpu|cycles|energy", "the metric to compare (default wall)", .text = &given.by},
    {"seed", 0, "N", "seed for the random order of runs", .text = &given.seed},
    {"save", 0, "FILE", "save the runs to FILE as a baseline", .text = &given.save},
    {"baseline", 0, "FILE", "compare each command with its runs in FILE", .text = &given.baseline},
    {"tolerance", 0, "PERCENT", "allowed regression from the baseline (default 5%)",
     .percent = &given.tolerance_pct},
    WATTS_OPTION(given.sampling.watts),
    JSON_OPTION(given.json),
    {"output", 'o', "FILE", "write the report to FILE instead of standard output",
     .text = &given.output},
    {0},
};

static int check_usage(char **commands)
{
    size_t count = 0;
    for (; commands[count]; count++)
        if (!commands[count][strspn(commands[count], " \t\n")])
            return usage_error("command %zu is empty", count + 1);
    if (count < (given.save || given.baseline ? 1 : 2))
        return usage_error("name two commands, each in quotes, or one with --save or --baseline");
    if (count > MAX_COMMANDS)
        return usage_error("at most %d commands", MAX_COMMANDS);
    if (given.runs == 1 || given.runs > MAX_ROUNDS)
        return usage_error("--runs: from 2 to %d", MAX_ROUNDS);
    if (given.runs && given.duration_ns)
        return usage_error("give --runs or --duration, not both");
    if (!isnan(given.tolerance_pct) && !given.baseline)
        return usage_error("--tolerance needs --baseline");
    if (given.save && strcmp(given.save, "-") == 0)
        return usage_error("--save needs a file; --json prints the same document");
    if (same_file(given.output, given.baseline) || same_file(given.output, given.save))
        return usage_error("--output would overwrite the baseline %s", given.output);
    return 0;
}

static int read_settings(struct benchmark_options *settings, struct comparison *comparison)
{
    uint64_t warmups = 0;
    if (given.warmups && (!parse_u64(given.warmups, &warmups) || warmups > MAX_ROUNDS))
        return usage_error("--warmup: '%s' is not from 0 to %d", given.warmups, MAX_ROUNDS);
    *settings = (struct benchmark_options){
        .rounds = given.runs,
        .duration_ns = given.duration_ns ? given.duration_ns : DEFAULT_DURATION,
        .may_stop_early = !given.runs && !given.save && !given.baseline,
        .warmups = given.warmups ? (int)warmups : AUTOMATIC,
        .prepare = given.prepare,
    };

    comparison->seed = (uint32_t)clock_ns(CLOCK_REALTIME);
    if (given.seed && (!parse_u64(given.seed, &comparison->seed) || comparison->seed > UINT32_MAX))
        return usage_error("--seed: '%s' is not from 0 to %u", given.seed, UINT32_MAX);
    while (strcmp(given.by, compare_metrics[comparison->by].option) != 0)
        if (++comparison->by == METRIC_CLOCK)
            return usage_error("--by: '%s' is not wall, cpu, cycles or energy", given.by);
    comparison->tolerance_pct =
        isnan(given.tolerance_pct) ? DEFAULT_TOLERANCE_PCT : given.tolerance_pct;

    return read_sampling_options(&given.sampling, &settings->sources);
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

static int compare(const struct benchmark_options *settings, struct comparison *comparison,
                   int *interruption)
{
    struct output output;
    if (output_open(&output, given.output, stdout) < 0)
        return failure();
    int status = benchmark_run(settings, comparison, interruption);
    bool regressed = status == 0 && given.baseline && comparison_test_baseline(comparison);
    if (status < 0 || (given.baseline && baseline_check_result(comparison, given.baseline) < 0)) {
        output_abandon(&output);
        return failure();
    }

    signal(SIGPIPE, SIG_IGN);
    if (given.json)
        json_print(output_begin(&output), comparison_to_json(comparison));
    else
        comparison_print(output_begin(&output), comparison);
    status = output_close(&output) < 0 ? failure() : regressed;

    const char *obstacle = *interruption ? "interruption" : regressed ? "regression" : NULL;
    return given.save && save(comparison, obstacle) < 0 ? failure() : status;
}

static int run_compare(char **commands)
{
    struct benchmark_options settings;
    struct comparison baseline = {0}, comparison = {.baseline = given.baseline ? &baseline : NULL};
    if (check_usage(commands) || read_settings(&settings, &comparison))
        return EXIT_USAGE;
    for (char **command = commands; *command; command++)
        comparison_add(&comparison, *command, given.runs ? given.runs : DEFAULT_ROUNDS);

    bool ready = (!given.save || atomic_file_check(given.save) == 0) &&
                 (!given.baseline || (comparison_load(given.baseline, &baseline) == 0 &&
                                      baseline_check_commands(&comparison, given.baseline) == 0));
    int interruption = 0;
    int status = ready ? compare(&settings, &comparison, &interruption) : failure();
    comparison_free(&comparison);
    comparison_free(&baseline);
    return exit_like(interruption ? EXIT_SIGNAL_BASE + interruption : status, interruption);
}

const struct command compare_command = {
    .name = "compare",
    .summary = "benchmark commands against each other, with confidence intervals",
    .usage = "[OPTION...] 'COMMAND' 'COMMAND'...\n"
             "[OPTION...] (--save FILE | --baseline FILE) 'COMMAND'...",
    .details =
        "Runs the commands in rounds, in random order and with their output discarded, until one "
        "is significantly better than the others or each has run 200 times. Exits with 1 if a "
        "command fails, or is worse than its baseline by more than the tolerance.",
    .example = "prony compare 'gzip -c big.tar' 'zstd -c big.tar'",
    .options = options,
    .run = run_compare,
};
