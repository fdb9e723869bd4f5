#include "base/text.h"
#include "efficiency/report.h"
#include "load/trigger_mix.h"
#include "load_run/stop_signals.h"
#include "model_options.h"
#include "output/output.h"
#include "plugin_option.h"
#include "replay/level_report.h"
#include "replay/sweep_json.h"

/* The levels of SPECpower: from the maximum down to idle. */
#define GRADUATED_LEVELS       "100:0:10"
#define GRADUATED_DURATION     (10 * SECOND)
#define MIN_GRADUATED_DURATION (100 * MILLISECOND)

static struct {
    bool json, graduated;
    const char *level, *levels, *output;
    struct model_options model;
    uint64_t workers;
    struct text_list plugins, baselines;
    struct prony_load_options load;
} given = {.load.size = sizeof given.load};

static const struct command_option options[] = {
    {"level", 0, "PERCENT", "replay at this percentage of full load", .text = &given.level},
    {"levels", 0, "LIST", "replay at each level in turn: 25,50,100 or FROM:TO:STEP",
     .text = &given.levels},
    {"graduated", 0, NULL,
     "find this machine's maximum throughput, and take levels as percentages of it "
     "(default " GRADUATED_LEVELS ", 10s each)",
     .flag = &given.graduated},
    {"baseline", 0, "FILE", "compare with another machine's JSON result; may be repeated",
     .texts = &given.baselines},
    {"duration", 0, "TIME", "run each level for TIME, truncating or repeating the profile",
     .duration_ns = &given.load.duration_ns},
    {"method", 0, "nnls|naive|accumulate|anneal",
     "how to mix the triggers (default nnls: least squares with feedback)",
     .text = &given.load.method},
    {"workers", 0, "N", "use N threads instead of the number in the profile",
     .count = &given.workers, .most = MAX_WORKERS},
    MODEL_OPTIONS(given.model),
    PLUGIN_OPTION(given.plugins),
    JSON_OPTION(given.json),
    {"output", 'o', "FILE",
     "write the report to FILE; .json stores the result, and .html charts it",
     .text = &given.output},
    {0},
};

struct level_list {
    double percents[MAX_LEVELS];
    size_t count;
};

static int check_usage(char **operands, struct level_list *levels)
{
    const struct mix_method *method;
    const char *chosen = given.level ? given.level : given.levels;
    if (!*operands || operands[1])
        return usage_error("name one load profile, as in 'prony replay load.json'");
    if (given.level && given.levels)
        return usage_error("give --level or --levels, not both");
    if (chosen && parse_levels(chosen, levels->percents, &levels->count) < 0)
        return usage_error("--level%s: %s", given.levels ? "s" : "", error_text());
    for (size_t i = 0; given.graduated && i < levels->count; i++)
        if (levels->percents[i] > 100)
            return usage_error("with --graduated, a level is from 0 to 100%% of the maximum");
    if (mix_method_find(given.load.method, &method) < 0)
        return usage_error("--method: %s", error_text());
    if (same_file(given.output, *operands))
        return usage_error("--output would overwrite the profile");
    if (given.baselines.count >= MAX_RESULTS)
        return usage_error("there can be at most %d baselines", MAX_RESULTS - 1);
    for (size_t i = 0; i < given.baselines.count; i++)
        if (same_file(given.output, given.baselines.items[i]))
            return usage_error("--output would overwrite the baseline");
    return 0;
}

static int load_baselines(struct machine_ranking *ranking, const struct sweep *sweep)
{
    int status = 0;
    for (size_t i = 0; status == 0 && i < given.baselines.count; i++)
        if ((status = machine_ranking_load(ranking, given.baselines.items[i])) == 0)
            status = check_same_profile(&ranking->results[i], profile_id_of(sweep->profile).text,
                                        sweep->path);
    return status;
}

/* What the user did not choose is taken from the first baseline, or else from the profile. */
static int complete_options(struct sweep *sweep, const struct machine_ranking *baselines,
                            struct level_list *levels)
{
    int64_t *duration_ns = &sweep->options.duration_ns;
    const struct replay_result *baseline = baselines->count ? baselines->results : NULL;
    if (baseline && *duration_ns == 0 && baseline->duration_s > 0)
        *duration_ns = llround(baseline->duration_s * 1e9);
    if (levels->count == 0 && given.graduated && !(baseline && is_graduated(baseline))) {
        parse_levels(GRADUATED_LEVELS, levels->percents, &levels->count);
    } else if (levels->count == 0 && baseline) {
        given.graduated = is_graduated(baseline);
        for (; levels->count < baseline->level_count; levels->count++)
            levels->percents[levels->count] = given_level_pct(&baseline->levels[levels->count]);
    } else if (levels->count == 0) {
        for (; levels->count < sweep->profile->level_count; levels->count++)
            levels->percents[levels->count] = sweep->profile->levels[levels->count].level_pct;
    }
    if (given.graduated && *duration_ns == 0)
        *duration_ns = GRADUATED_DURATION;
    if (given.graduated && *duration_ns < MIN_GRADUATED_DURATION)
        return usage_error("graduated levels need a --duration of at least 100ms");
    return 0;
}

/* `text` is NULL to print nothing. */
static int replay_levels(struct sweep *sweep, const struct level_list *levels, FILE *text)
{
    signals_stop_loads();
    int status = 0;
    if (given.graduated) {
        if (text) {
            fputs("Finding the maximum throughput...\n\n", text);
            fflush(text);
        }
        status = sweep_find_maximum(sweep);
    }
    for (size_t i = 0; status == 0 && !sweep->signal && i < levels->count; i++) {
        status = sweep_level(sweep, levels->percents[i]);
        if (text && sweep->level_count > i)
            sweep_print_last_level(text, sweep);
    }
    return status;
}

/* Gives this run's result, which the ranking owns; or NULL. */
static json_t *add_result(struct machine_ranking *ranking, const struct sweep *sweep)
{
    struct replay_result *result = &ranking->results[ranking->count++];
    if (replay_result_parse(result, sweep_to_json(sweep)) < 0)
        return NULL;
    replay_result_add_scores(result, result->document);
    machine_ranking_finish(ranking);
    if (ranking->count > 1)
        json_object_set_new(result->document, "comparison", machine_ranking_to_json(ranking));
    return result->document;
}

/* Levels that ran are reported even if a later one fails. */
static int replay_and_report(struct sweep *sweep, const struct level_list *levels,
                             struct machine_ranking *ranking)
{
    struct output output;
    if (output_open(&output, given.output, stdout) < 0)
        return failure();
    bool is_page = given.output && ends_with(given.output, ".html");
    bool is_stored = given.output && !given.json && ends_with(given.output, ".json");
    FILE *file = output_begin(&output), *report = is_page || is_stored ? stdout : file;

    int status = replay_levels(sweep, levels, given.json ? NULL : report) < 0 ? failure() : 0;
    json_t *result = sweep->level_count > 0 ? add_result(ranking, sweep) : NULL;
    if (!result) {
        output_abandon(&output);
        return sweep->level_count > 0 ? failure() : status;
    }

    if (given.json) {
        json_print(report, json_incref(result));
    } else {
        sweep_print_power_error(report, sweep);
        machine_ranking_print(report, ranking);
    }
    if (is_stored)
        json_print(file, json_incref(result));
    if (is_page)
        machine_ranking_write_page(file, ranking);
    return output_close(&output) < 0 ? failure() : status;
}

static int run_replay(char **operands)
{
    struct level_list levels = {0};
    if (check_usage(operands, &levels))
        return EXIT_USAGE;
    given.load.workers = given.workers;
    int status = apply_model_options(&given.model, &(struct model_choice){0});
    if (status)
        return status;

    struct load_profile profile = {0};
    struct sweep sweep = {*operands, &profile, given.load};
    struct machine_ranking ranking = {0};
    if (add_plugins(&given.plugins) < 0 || load_profile_read(&profile, *operands) < 0 ||
        load_baselines(&ranking, &sweep) < 0)
        status = failure();
    else if ((status = complete_options(&sweep, &ranking, &levels)) == 0)
        status = replay_and_report(&sweep, &levels, &ranking);
    machine_ranking_free(&ranking);
    sweep_free(&sweep);
    load_profile_free(&profile);
    return status ? status : exit_after_signal(sweep.signal);
}

const struct command replay_command = {
    .name = "replay",
    .summary = "reproduce a cloned workload with synthetic load",
    .usage = "[OPTION...] PROFILE",
    .details = "Reproduces the profile's event rates over time, by default at each load level in "
               "the profile. Reports the target and result for each event, the throughput and "
               "the power, and ends with a score: work per joule over all levels. With "
               "--baseline, it runs the baseline's levels by default, and tells which machine is "
               "more efficient at which load. Ctrl-C stops the replay and prints the report.",
    .example = "prony replay load.json --graduated -o result.json",
    .options = options,
    .omits = NO_SYSROOT,
    .run = run_replay,
};
