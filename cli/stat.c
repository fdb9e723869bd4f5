#include "carbon_options.h"
#include "measure/measure.h"
#include "output/output.h"
#include "sampling_options.h"
#include "stat/job_rank.h"
#include "stat/report_text.h"
#include "subject_options.h"
#include "util/alloc.h"

enum { MAX_RUNS = 10000 };

static struct {
    bool json;
    const char *output, *job;
    struct text_list cgroups;
    uint64_t runs, pid;
    int64_t duration_ns;
    struct sampling_options sampling;
    struct carbon_options carbon;
} given = {.runs = 1};

static const struct command_option options[] = {
    {"runs", 'r', "N", "run the command N times, and give means", .count = &given.runs,
     .most = MAX_RUNS},
    PID_OPTION(given.pid, "measure"),
    {"cgroup", 0, "PATH", "measure a cgroup; repeat it for a report on each",
     .texts = &given.cgroups},
    {"duration", 0, "TIME", "with --pid or --cgroup, stop after this long",
     .duration_ns = &given.duration_ns},
    {"job", 0, "DIR", "under mpirun or srun: report to DIR, for 'prony job'", .text = &given.job},
    SAMPLING_OPTIONS(given.sampling),
    CARBON_OPTIONS(given.carbon),
    JSON_OPTION(given.json),
    {"output", 'o', "FILE", "report to FILE, not to standard error", .text = &given.output},
    {0},
};

static int check_usage(char **operands)
{
    bool attached = given.pid || given.cgroups.count > 0;
    if (!*operands && !attached)
        return usage_error("name a command to measure, as in 'prony stat -- make'");
    for (size_t i = 0; i < given.cgroups.count; i++)
        if (check_attachment(given.pid, given.cgroups.items[i]))
            return EXIT_USAGE;
    if (given.job && (attached || given.runs > 1 || !*given.job))
        return usage_error("--job needs a directory, and one run of a command");
    if (given.job && (given.json || given.output))
        return usage_error("--job prints no report; 'prony job %s' does, afterwards", given.job);
    if (given.job && (given.carbon.intensity || given.carbon.pue))
        return usage_error("--job prints no report; give --carbon to 'prony job %s'", given.job);
    if (given.duration_ns && *operands)
        return usage_error("--duration is for --pid or --cgroup with no command");
    return given.runs > 1 && !*operands ? usage_error("--runs needs a command") : 0;
}

static char *describe(const struct run_request *request, size_t index)
{
    if (given.pid)
        return text_new("process %d and its descendants", (int)given.pid);
    return subject_describe(
        &(struct subject_request){request->subject.argv, .cgroup = given.cgroups.items[index]});
}

static json_t *reports_to_json(const struct run_request *request, const struct run_report *reports)
{
    json_t *list = request->other_count > 0 ? must(json_array()) : NULL;
    for (size_t i = 0; i <= request->other_count; i++) {
        char *subject = describe(request, i);
        json_t *document = run_report_to_json(&reports[i]);
        json_object_set_new(document, "command", json_text(subject));
        free(subject);
        if (!list)
            return document;
        json_object_set_new(document, "path", json_text(given.cgroups.items[i]));
        json_array_append_new(list, document);
    }
    return must(json_pack("{so}", "cgroups", list));
}

static int print_report(struct output *output, const struct run_request *request,
                        const struct run_report *reports)
{
    if (given.json) {
        json_print(output_begin(output), reports_to_json(request, reports));
    } else if (!reports->ending.exec_error) {
        FILE *stream = output_begin(output);
        for (size_t i = 0; i <= request->other_count; i++) {
            char *subject = describe(request, i);
            run_report_print(stream, subject, &reports[i]);
            free(subject);
        }
    }
    return output_close(output);
}

static int stat_alone(const struct run_request *request, struct run_report *report)
{
    struct carbon carbon;
    if (carbon_parse(given.carbon.intensity, given.carbon.pue, &carbon) < 0)
        return usage_error("%s", error_text());
    struct output output;
    if (output_open(&output, given.output, stderr) < 0)
        return failure();
    if (measure_repeatedly(request, given.runs, report) < 0) {
        output_abandon(&output);
        return failure();
    }
    carbon_add_for_command(&carbon, &report->figures);
    signal(SIGPIPE, SIG_IGN);
    notice_if_not_run(request->subject.argv, report->ending.exec_error);
    return print_report(&output, request, report) < 0 ? failure() : EXIT_SUCCESS;
}

static int stat_in_job(struct run_request request, struct run_report *report)
{
    struct job_rank job_rank;
    int status = job_rank_open(&job_rank, given.job, &request);
    if (status == 0 && (status = measure_repeatedly(&request, 1, report)) == 0) {
        notice_if_not_run(request.subject.argv, report->ending.exec_error);
        status = job_rank_save(&job_rank, report);
    }
    job_rank_close(&job_rank);
    return status < 0 ? failure() : EXIT_SUCCESS;
}

static int run_stat(char **operands)
{
    struct run_request request = {
        .subject = {.argv = *operands ? operands : NULL,
                    .pid = (pid_t)given.pid,
                    .cgroup = given.cgroups.items[0],
                    .duration_ns = given.duration_ns,
                    .attach_late = given.runs == 1},
        .other_cgroups = given.cgroups.items + 1,
        .other_count = given.cgroups.count > 1 ? given.cgroups.count - 1 : 0,
        .poll_processes = true,
    };
    if (check_usage(operands) || read_sampling_options(&given.sampling, &request.sources))
        return EXIT_USAGE;

    struct run_report *reports = must(calloc(1 + request.other_count, sizeof *reports));
    int ours = given.job ? stat_in_job(request, reports) : stat_alone(&request, reports);
    int status = reports->ending.exit_code ? reports->ending.exit_code : ours,
        signal_number = reports->ending.signal;
    /* A signal that no command saw, or that cut the repeats short, is ours to answer for. */
    if (status == 0 && recorded_stop_signal() &&
        (!reports->ending.interruption || reports->runs < given.runs))
        status = EXIT_SIGNAL_BASE + (signal_number = recorded_stop_signal());
    for (size_t i = 0; i <= request.other_count; i++)
        run_report_free(&reports[i]);
    free(reports);
    return exit_like(status, signal_number);
}

const struct command stat_command = {
    .name = "stat",
    .summary = "tell what a run really cost, and whether it was disturbed",
    .usage = "[OPTION...] [--] COMMAND [ARGUMENT...]\n"
             "[OPTION...] (--pid PID | --cgroup PATH) [-- COMMAND]",
    .details = "Exits as COMMAND did. With --pid or --cgroup it measures until Ctrl-C, the "
               "process's end, --duration or the end of COMMAND.",
    .example = "prony stat -r 5 -- xz -kf big.tar",
    .options = options,
    .wraps = true,
    .run = run_stat,
};
