#include "base/clock.h"
#include "base/text.h"
#include "carbon_options.h"
#include "chart/chart_page.h"
#include "command.h"
#include "efficiency/report.h"
#include "output/output.h"
#include "reading_options.h"
#include "util/alloc.h"
#include "view/load_recordings.h"

#include <unistd.h>

static struct {
    const char *output, *from, *to;
    bool json;
    struct reading_options reading;
    struct carbon_options carbon;
} given;

static const struct command_option options[] = {
    {"output", 'o', "FILE", "write to FILE instead of standard output", .text = &given.output},
    {"json", 0, NULL, "print a JSON summary instead of the page", .flag = &given.json},
    {"from", 0, "TIME",
     "ignore rows before TIME: seconds on the recording's axis, a time of day, or a date",
     .text = &given.from},
    {"to", 0, "TIME", "ignore rows after TIME", .text = &given.to},
    READING_OPTIONS(given.reading),
    CARBON_OPTIONS(given.carbon),
    {0},
};

static void notice_warnings(const struct recordings *recordings)
{
    for (size_t i = 0; i < recordings->count; i++) {
        const json_t *warnings = recordings->items[i]->warnings;
        for (size_t j = 0; j < json_array_size(warnings); j++)
            notice("%s", json_string_value(json_array_get(warnings, j)));
    }
}

static int parse_options(struct load_options *loading)
{
    if (parse_reading_options(&given.reading, &loading->reading) < 0)
        return -EINVAL;
    if (time_bound_parse(given.from, &loading->from) < 0)
        return fail(-EINVAL, "--from: %s", error_text());
    if (time_bound_parse(given.to, &loading->to) < 0)
        return fail(-EINVAL, "--to: %s", error_text());
    return 0;
}

static void add_argument(json_t *arguments, const char *option, const char *value)
{
    if (!value)
        return;
    json_array_append_new(arguments, json_text(option));
    json_array_append_new(arguments, json_text(value));
}

/* The page quotes these in the command that shows a stretch in full detail. */
static json_t *reading_arguments(void)
{
    json_t *arguments = must(json_array());
    char interval[32];
    text_format(interval, sizeof interval, "%.9gs", seconds_of(given.reading.interval_ns));
    add_argument(arguments, "--interval", given.reading.interval_ns ? interval : NULL);
    add_argument(arguments, "--time", given.reading.time_column);
    add_argument(arguments, "--decimal", given.reading.decimal);
    add_argument(arguments, "--dates", given.reading.dates);
    add_argument(arguments, "--carbon", given.carbon.intensity);
    add_argument(arguments, "--pue", given.carbon.pue);
    for (size_t i = 0; i < given.reading.keys.count; i++)
        add_argument(arguments, "--key", given.reading.keys.items[i]);
    for (size_t i = 0; i < given.reading.counters.count; i++)
        add_argument(arguments, "--counter", given.reading.counters.items[i]);
    return arguments;
}

static bool has_result(char **paths)
{
    while (*paths && !is_replay_result(*paths))
        paths++;
    return *paths != NULL;
}

static int report_ranking(const struct machine_ranking *ranking)
{
    struct output output;
    if (output_open(&output, given.output, stdout) < 0)
        return failure();
    FILE *stream = output_begin(&output);
    if (given.json)
        json_print(stream, machine_ranking_to_json(ranking));
    else if (given.output)
        machine_ranking_write_page(stream, ranking);
    if (!given.json && (!given.output || output.is_replaced))
        machine_ranking_print(stdout, ranking);
    return output_close(&output) < 0 ? failure() : EXIT_SUCCESS;
}

static int view_results(char **paths)
{
    json_t *arguments = reading_arguments();
    bool reads_recordings = given.from || given.to || json_array_size(arguments) > 0;
    json_decref(arguments);
    if (reads_recordings)
        return usage_error("a replay's result takes only --output and --json");
    if (given.output && (would_lose_recording(given.output, paths) ||
                         (!given.json && is_replay_result(given.output))))
        return usage_error("--output would overwrite %s", given.output);

    struct machine_ranking ranking = {0};
    int status = 0;
    for (; status == 0 && *paths; paths++)
        status = machine_ranking_load(&ranking, *paths);
    if (status == 0)
        machine_ranking_finish(&ranking);
    status = status < 0 ? failure() : report_ranking(&ranking);
    machine_ranking_free(&ranking);
    return status;
}

static int run_view(char **operands)
{
    if (has_result(operands))
        return view_results(operands);

    struct load_options loading;
    struct carbon carbon;
    if (parse_options(&loading) < 0 ||
        carbon_parse(given.carbon.intensity, given.carbon.pue, &carbon) < 0)
        return usage_error("%s", error_text());
    if (!*operands)
        return usage_error("name a recording, such as one from 'prony log -o run.csv'");
    if (!given.output && !given.json && isatty(STDOUT_FILENO))
        return usage_error("say where the page goes, as in '-o page.html'");
    if (given.output && would_lose_recording(given.output, operands))
        return usage_error("--output would overwrite the recording %s", given.output);

    struct output output;
    if ((!given.json && chart_page_check() < 0) || output_open(&output, given.output, stdout) < 0)
        return failure();

    struct recordings recordings = {0};
    int result = recordings_load(&recordings, operands, &loading);
    if (result < 0) {
        output_abandon(&output);
    } else {
        notice_warnings(&recordings);
        for (size_t i = 0; i < recordings.count; i++)
            recordings.items[i]->carbon = carbon;
        json_t *document = chart_document(recordings.items, recordings.count, !given.json);
        if (!given.json)
            json_object_set_new(document, "arguments", reading_arguments());
        (given.json ? json_print : chart_page_write)(output_begin(&output), document);
        result = output_close(&output);
    }
    recordings_free(&recordings);
    return result < 0 ? failure() : EXIT_SUCCESS;
}

const struct command view_command = {
    .name = "view",
    .summary = "chart recordings in a self-contained HTML page",
    .usage = "[OPTION...] FILE... -o PAGE.html",
    .details =
        "Reads the recordings of 'prony log', the output of turbostat and of 'perf stat -I' with "
        "-x or -j, and any CSV with a time column. Files may be compressed with zstd, gzip, xz "
        "or bzip2, and '-' "
        "is standard input. Several recordings are overlaid, and the rotated files of one "
        "recording are joined. Given the results of 'prony replay', it compares their machines in "
        "text, and on a page with -o.",
    .example = "prony view before.csv after.csv -o page.html",
    .options = options,
    .omits = NO_BOARD | NO_SYSROOT,
    .run = run_view,
};
