#include "base/clock.h"
#include "base/number.h"
#include "base/text.h"
#include "load_run/stop_signals.h"
#include "machine/cpu_list.h"
#include "model/calibrate.h"
#include "model/check.h"
#include "model/fit_report.h"
#include "model/read_logs.h"
#include "model_options.h"
#include "output/output.h"
#include "reading_options.h"
#include "util/alloc.h"
#include "util/spelling.h"

#include <math.h>

#define DEFAULT_DURATION  (60 * SECOND)
#define SHORTEST_DURATION (7 * SECOND)

static struct {
    bool json;
    const char *output, *power, *offset;
    uint64_t packages;
    int64_t duration_ns;
    struct model_options model;
    struct reading_options reading;
} given;

static const struct command_option options[] = {
    {"output", 'o', "FILE",
     "save the model in FILE; for check, the report, as a plot if it is .html",
     .text = &given.output},
    {"power", 0, "COLUMN", "take the measured power from this column or meter",
     .text = &given.power},
    {"offset", 0, "TIME", "add this to the times of an external meter's file, as in 2s or -1h",
     .text = &given.offset},
    {"packages", 0, "N", "for check, the recorded machine's number of processor packages",
     .count = &given.packages, .most = MAX_CPUS},
    {"duration", 0, "TIME", "for calibrate, how long to load the machine (default 1min)",
     .duration_ns = &given.duration_ns},
    MODEL_OPTIONS(given.model),
    READING_OPTIONS(given.reading),
    JSON_OPTION(given.json),
    {0},
};

static int read_file_request(char **files, struct file_request *request)
{
    *request = (struct file_request){{given.power}, NAN, given.packages};
    if (!*files)
        return usage_error("name the recordings, and any external meter's file");
    if (given.duration_ns)
        return usage_error("--duration is for calibrate");
    if (parse_reading_options(&given.reading, &request->columns.reading) < 0)
        return usage_error("%s", error_text());
    if (given.output && would_lose_recording(given.output, files))
        return usage_error("--output would overwrite the recording %s", given.output);
    if (given.offset) {
        int64_t ns;
        char sign = *given.offset;
        if (parse_duration(given.offset + (sign == '-' || sign == '+'), &ns) < 0)
            return usage_error("--offset: %s", error_text());
        request->offset_s = seconds_of(sign == '-' ? -ns : ns);
    }
    return 0;
}

static int open_model_file(struct output *output)
{
    if (!given.output)
        return usage_error("name the model's file with -o, as in '-o model.json'");
    if (given.model.path || given.model.watts || given.packages)
        return usage_error("--model, --watts and --packages are for check");
    return output_open(output, given.output, NULL) < 0 ? failure() : 0;
}

/* `status` is that of getting the logs. */
static int fit_and_save(int status, const struct power_logs *logs, struct output *output,
                        json_t *warnings)
{
    struct model_fit fit;
    if (status < 0 || model_fit(&fit, logs, warnings) < 0) {
        output_abandon(output);
        return failure();
    }
    FILE *report = output->stream == stdout ? stderr : stdout;
    model_file_write(output_begin(output), &fit);
    if (output_close(output) < 0)
        return failure();
    if (given.json) {
        json_print(report, model_fit_to_json(&fit, warnings));
    } else {
        model_fit_print(report, &fit);
        print_warnings(report, 0, warnings);
    }
    return EXIT_SUCCESS;
}

static int run_fit(char **files, struct power_logs *logs, json_t *warnings)
{
    struct file_request request;
    struct output output = {0};
    int status;
    if ((status = read_file_request(files, &request)) || (status = open_model_file(&output)))
        return status;
    if ((status = power_logs_read(logs, files, &request, warnings)) == 0)
        assign_folds(logs);
    return fit_and_save(status, logs, &output, warnings);
}

static int run_calibrate(char **operands, struct power_logs *logs, json_t *warnings)
{
    if (*operands)
        return unexpected_operand(*operands);
    if (given.offset)
        return usage_error("--offset is for fit and check");
    if (given.duration_ns && given.duration_ns < SHORTEST_DURATION)
        return usage_error("--duration: it must be at least 7s");
    struct output output = {0};
    int status = open_model_file(&output);
    if (status)
        return status;

    signals_stop_loads();
    status = measure_power_sweep(PUSH(logs->items, logs->count), given.power,
                                 given.duration_ns ? given.duration_ns : DEFAULT_DURATION);
    if (status <= 0)
        return fit_and_save(status, logs, &output, warnings);
    output_abandon(&output);
    notice("stopped before the end, so no model was saved");
    return exit_after_signal(status);
}

static const char *title_of(const struct model_choice *choice)
{
    const char *path = getenv("PRONY_MODEL");
    if (path && choice->fitted.curve_count > 0)
        return basename(path);
    return model_is_chosen(choice) ? "your watts per CPU" : "the built-in model";
}

static int run_check(char **files, struct power_logs *logs, json_t *warnings)
{
    struct file_request request;
    struct model_choice choice;
    struct output output;
    int status;
    if ((status = read_file_request(files, &request)) ||
        (status = read_model_options(&given.model, &choice)))
        return status;
    if (same_file(given.output, getenv("PRONY_MODEL")))
        return usage_error("--output would overwrite the model");
    if (output_open(&output, given.output, stdout) < 0)
        return failure();
    request.columns.prefers_wall = !choice.fitted.is_of_packages;
    if (power_logs_read(logs, files, &request, warnings) < 0) {
        output_abandon(&output);
        return failure();
    }

    struct model_check check = {logs, &choice, title_of(&choice), warnings};
    model_check_warn(&check);
    bool is_page = given.output && ends_with(given.output, ".html");
    FILE *stream = output_begin(&output), *report = is_page ? stdout : stream;
    if (given.json)
        json_print(report, model_check_to_json(&check));
    else
        model_check_print(report, &check);
    if (is_page)
        model_check_write_page(stream, &check);
    return output_close(&output) < 0 ? failure() : EXIT_SUCCESS;
}

static int run_model(char **operands)
{
    static const struct {
        const char *name;
        int (*run)(char **operands, struct power_logs *logs, json_t *warnings);
    } actions[] = {{"calibrate", run_calibrate}, {"fit", run_fit}, {"check", run_check}};
    if (!*operands)
        return usage_error("name an action: calibrate, fit or check");

    struct suggestion suggestion = {.typed = *operands, .length = strlen(*operands)};
    for (size_t i = 0; i < LENGTH(actions); i++) {
        suggestion_consider(&suggestion, actions[i].name);
        if (strcmp(*operands, actions[i].name) != 0)
            continue;
        struct power_logs logs = {0};
        json_t *warnings = must(json_array());
        int status = actions[i].run(operands + 1, &logs, warnings);
        json_decref(warnings);
        power_logs_free(&logs);
        return status;
    }
    return usage_error("'%s' is not calibrate, fit or check%s", *operands,
                       format_suggestion(&suggestion, "").text);
}

const struct command model_command = {
    .name = "model",
    .summary = "fit a power model to measurements, or check one",
    .usage = "calibrate [OPTION...] -o MODEL\n"
             "fit [OPTION...] -o MODEL FILE...\n"
             "check [OPTION...] FILE...",
    .details = "calibrate loads this machine and fits a model to its energy sensor. fit does the "
               "same from recordings, with or without an external meter's CSV file. check compares "
               "a model, or the built-in one, with the measured power in such files. Other "
               "commands use a model through --model or PRONY_MODEL.",
    .example = "prony model fit -o model.json load.csv wall-meter.csv",
    .options = options,
    .run = run_model,
};
