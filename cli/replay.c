#include "base/text.h"
#include "load/trigger_mix.h"
#include "load_run/stop_signals.h"
#include "model_options.h"
#include "output/output.h"
#include "plugin_option.h"
#include "replay/sweep_report.h"

static struct {
    bool json;
    const char *level, *levels, *output;
    struct model_options model;
    uint64_t workers;
    struct text_list plugins;
    struct prony_load_options load;
} given = {.load.size = sizeof given.load};

static const struct command_option options[] = {
    {"level", 0, "PERCENT", "replay at this percentage of full load", .text = &given.level},
    {"levels", 0, "LIST", "replay at each level in turn: 25,50,100 or FROM:TO:STEP",
     .text = &given.levels},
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
    {"output", 'o', "FILE", "write the report to FILE; a .html file gets efficiency charts",
     .text = &given.output},
    {0},
};

static int check_usage(char **operands, double *levels, size_t *count)
{
    const struct mix_method *method;
    const char *chosen = given.level ? given.level : given.levels;
    if (!*operands || operands[1])
        return usage_error("name one load profile, as in 'prony replay load.json'");
    if (given.level && given.levels)
        return usage_error("give --level or --levels, not both");
    if (chosen && parse_levels(chosen, levels, count) < 0)
        return usage_error("--level%s: %s", given.levels ? "s" : "", error_text());
    if (mix_method_find(given.load.method, &method) < 0)
        return usage_error("--method: %s", error_text());
    if (same_file(given.output, *operands))
        return usage_error("--output would overwrite the profile");
    return 0;
}

/* Levels that ran are reported even if a later one fails. */
static int replay_levels(struct sweep *sweep, const double *levels, size_t count)
{
    struct output output;
    if (output_open(&output, given.output, stdout) < 0)
        return failure();
    signals_stop_loads();
    bool is_page = given.output && ends_with(given.output, ".html");

    int status = EXIT_SUCCESS;
    FILE *report = NULL;
    for (size_t i = 0; i < count && !sweep->signal; i++) {
        if (sweep_level(sweep, levels[i]) < 0)
            status = failure();
        if (sweep->level_count == i) /* it failed, or was stopped at its start */
            break;
        report = report ? report : is_page ? stdout : output_begin(&output);
        if (!given.json)
            sweep_print_last_level(report, sweep);
    }
    if (!report) {
        output_abandon(&output);
        return status;
    }

    if (given.json)
        json_print(report, sweep_to_json(sweep));
    else
        sweep_print_summary(report, sweep);
    if (is_page)
        sweep_write_page(output_begin(&output), sweep);
    return output_close(&output) < 0 ? failure() : status;
}

static int run_replay(char **operands)
{
    double levels[MAX_LEVELS];
    size_t count = 0;
    if (check_usage(operands, levels, &count))
        return EXIT_USAGE;
    given.load.workers = given.workers;
    int status = apply_model_options(&given.model, &(struct model_choice){0});
    if (status)
        return status;

    struct load_profile profile = {0};
    struct sweep sweep = {*operands, &profile, given.load};
    if (add_plugins(&given.plugins) < 0 || load_profile_read(&profile, *operands) < 0) {
        status = failure();
    } else {
        for (; !given.level && !given.levels && count < profile.level_count; count++)
            levels[count] = profile.levels[count].level_pct;
        status = replay_levels(&sweep, levels, count);
    }
    sweep_free(&sweep);
    load_profile_free(&profile);
    return status ? status : exit_after_signal(sweep.signal);
}

const struct command replay_command = {
    .name = "replay",
    .summary = "reproduce a cloned workload with synthetic load",
    .usage = "[OPTION...] PROFILE",
    .details = "Reproduces the profile's event rates over time, by default at each load level in "
               "the profile. Reports the target and result for each event, the power, and the "
               "energy per unit of work. Ctrl-C stops the replay and prints the report.",
    .example = "prony replay load.json --levels 10:100:10 --duration 30s -o efficiency.html",
    .options = options,
    .omits = NO_SYSROOT,
    .run = run_replay,
};
