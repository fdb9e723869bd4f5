#include "base/clock.h"
#include "command.h"
#include "model_options.h"
#include "output/output.h"
#include "profile/ranking.h"
#include "profile/session.h"
#include "source/source.h"

#include <string.h>

enum { USUAL_HERTZ = 999, MACHINE_HERTZ = 99, MAX_HERTZ = 20000 };

/* A perf record's size is a 16-bit field, and the kernel truncates the stack to fit. */
enum { MIN_STACK_SIZE = 256, MAX_STACK_SIZE = 64 << 10 };

static struct {
    bool json, all, threads, inlines, no_inlines;
    const char *output, *format, *weight, *baseline, *cgroup;
    struct model_options model;
    uint64_t pid, hertz, stack_size;
    int64_t duration_ns, interval_ns;
} given = {.weight = "time", .stack_size = 32 << 10, .interval_ns = 10 * MILLISECOND};

static const struct command_option options[] = {
    {"output", 'o', "FILE", "save the profile in FILE", .text = &given.output},
    {"format", 0, "html|folded|pprof|json", "format of FILE (default from its extension, or html)",
     .text = &given.format},
    {"weight", 0, "time|energy|contention", "rank functions by this weight (default time)",
     .text = &given.weight},
    {"baseline", 0, "FILE",
     "rank by the increase in CPU time over FILE, an earlier JSON profile of the same work",
     .text = &given.baseline},
    {"pid", 'p', "PID", "profile a running process and its descendants", .count = &given.pid,
     .most = INT32_MAX},
    {"cgroup", 0, "PATH", "profile a cgroup, such as a service or a container",
     .text = &given.cgroup},
    {"all", 'a', NULL, "profile the whole machine", .flag = &given.all},
    {"duration", 0, "TIME", "with no command, stop after this long",
     .duration_ns = &given.duration_ns},
    {"frequency", 'F', "N", "samples per second of CPU time (default 999, or 99 with -a)",
     .count = &given.hertz, .most = MAX_HERTZ},
    {"threads", 0, NULL, "split the stacks by thread", .flag = &given.threads},
    {"no-inline", 0, NULL,
     "count inlined code in its caller, and read no source lines (default with -a)",
     .flag = &given.no_inlines},
    {"inline", 0, NULL, "show inlined functions and source lines even with -a",
     .flag = &given.inlines},
    {"stack", 0, "SIZE", "bytes of stack to copy for each sample, up to 64KiB (default 32KiB)",
     .count = &given.stack_size},
    {"interval", 'i', "TIME", "time between energy readings (default 10ms)",
     .duration_ns = &given.interval_ns},
    MODEL_OPTIONS(given.model),
    JSON_OPTION(given.json),
    {0},
};

static int check_usage(char **operands)
{
    int subjects = (given.pid != 0) + (given.cgroup != NULL) + given.all;
    if (subjects > 1)
        return usage_error("give only one of --pid, --cgroup and -a");
    if (given.cgroup && !*given.cgroup)
        return usage_error("--cgroup: the path is empty; the root is /");
    if (given.inlines && given.no_inlines)
        return usage_error("give --inline or --no-inline, not both");
    if (!*operands && subjects == 0)
        return usage_error("name a command, as in 'prony profile -o flame.html -- make'");
    if (*operands && given.pid)
        return usage_error("give --pid or a command, not both");
    if (given.duration_ns && *operands)
        return usage_error("--duration is for --pid, --cgroup or -a with no command");
    if (same_file(given.output, given.baseline))
        return usage_error("--output would overwrite the baseline %s", given.output);
    if (given.format && !given.output)
        return usage_error("--format needs -o FILE");
    if (given.stack_size < MIN_STACK_SIZE || given.stack_size > MAX_STACK_SIZE)
        return usage_error("--stack: the size must be between %d and 64KiB", MIN_STACK_SIZE);
    return check_interval(given.interval_ns) < 0 ? usage_error("--interval: %s", error_text()) : 0;
}

static int read_request(char **operands, struct profile_request *request)
{
    int64_t usual_hertz = given.all ? MACHINE_HERTZ : USUAL_HERTZ;
    *request = (struct profile_request){
        .subject = {*operands ? operands : NULL, (pid_t)given.pid, given.cgroup,
                    .duration_ns = given.duration_ns},
        .whole_machine = given.all,
        .splits_threads = given.threads,
        .symbols_only = given.no_inlines || (given.all && !given.inlines),
        .period_ns = SECOND / (given.hertz ? (int64_t)given.hertz : usual_hertz),
        .interval_ns = given.interval_ns,
        .stack_size = given.stack_size < UINT16_MAX ? given.stack_size : UINT16_MAX,
        .format = profile_format_find(given.format, given.output ? given.output : ""),
    };
    if (!request->format && given.format)
        return usage_error("--format: '%s' is not html, folded, pprof or json", given.format);
    if (!request->format)
        request->format = given.json ? profile_write_json : profile_write_html;
    while (strcmp(given.weight, weight_kinds[request->weight].name) != 0)
        if (++request->weight == WEIGHT_COUNT)
            return usage_error("--weight: '%s' is not time, energy or contention", given.weight);
    return apply_model_options(&given.model, &request->model);
}

/* The functions are printed even if the file cannot be saved. */
static int report(const struct profile_request *request, struct output *output,
                  const struct profile *profile)
{
    signal(SIGPIPE, SIG_IGN);
    bool is_saved = given.output && profile_write(output, request->format, profile) == 0;
    int status = given.output && !is_saved ? failure() : EXIT_SUCCESS;
    if (!given.json)
        top_functions_print(stderr, profile, is_saved ? request->path : NULL);
    else if (!is_saved || request->format != profile_write_json)
        profile_write_json(stderr, profile);
    return status;
}

static int run_profile(char **operands)
{
    struct profile_request request;
    struct output output = {0};
    if (check_usage(operands) || read_request(operands, &request))
        return EXIT_USAGE;
    struct profile_baseline baseline = {0};
    if ((given.baseline && baseline_load(given.baseline, &baseline) < 0) ||
        (given.output && output_open(&output, given.output, NULL) < 0)) {
        json_decref(baseline.self_s);
        return failure();
    }
    request.baseline = given.baseline ? &baseline : NULL;
    /* A regular file is rewritten periodically. Anything else, such as a pipe, is written once. */
    request.path = output.is_replaced ? given.output : NULL;

    struct profile profile = {0};

#ifdef HAVE_LIBDW
    int status = profile_run(&request, &profile);
#else
    int status = fail(-ENOTSUP, "this prony was built without libdw, which reads stacks; install "
                                "libdw-dev and build it again");
#endif
    if (status == 0 && profile.ending.exec_error)
        status = error_set_system(-profile.ending.exec_error, "cannot run %s", *operands);
    int ours = status < 0 ? failure() : report(&request, &output, &profile);
    profile_free(&profile);
    json_decref(baseline.self_s);
    return exit_like(profile.ending.exit_code ? profile.ending.exit_code : ours,
                     profile.ending.signal);
}

const struct command profile_command = {
    .name = "profile",
    .summary = "profile a program's CPU time, energy and contention by function",
    .usage = "[OPTION...] [--] COMMAND [ARGUMENT...]\n"
             "[OPTION...] --pid PID\n"
             "[OPTION...] (-a | --cgroup PATH) [-- COMMAND]",
    .details = "Samples the call stacks of all threads and child processes, prints the top "
               "functions on standard error, and exits with COMMAND's exit status. The html format "
               "is a flame graph. With no command, sampling stops at Ctrl-C, when the process "
               "exits, or after --duration. Beside -a or --cgroup, COMMAND only says when to stop. "
               "Compile with -g to see source lines and inlined functions. The code of Node, Java "
               "and Python is named from perf maps; the report says how to make them write one.",
    .example = "prony profile --weight energy -o flame.html -- xz -kf big.tar",
    .options = options,
    .wraps = true,
    .run = run_profile,
};
