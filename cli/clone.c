#include "base/clock.h"
#include "clone/profile_text.h"
#include "command.h"
#include "load_capture/trace.h"
#include "output/format.h"
#include "output/json.h"
#include "output/output.h"
#include "subject_options.h"
#include "util/alloc.h"

#include <math.h>
#include <sys/stat.h>

static struct {
    const char *output, *recording, *cgroup;
    uint64_t pid;
    int64_t duration_ns, step_ns;
    double level_pct;
    bool calibrate, no_probe;
} given = {.step_ns = SECOND, .level_pct = NAN};

static const struct command_option options[] = {
    {"output", 'o', "FILE", "write the load profile to FILE", .text = &given.output},
    PID_OPTION(given.pid, "clone"),
    {"cgroup", 0, "PATH", "clone a cgroup, such as a service or a container",
     .text = &given.cgroup},
    {"from", 0, "RECORDING", "build the profile from a recording made by prony log",
     .text = &given.recording},
    {"duration", 0, "TIME", "with --pid or --cgroup, stop after this long",
     .duration_ns = &given.duration_ns},
    {"level", 0, "PERCENT", "label this run as PERCENT of full load; other levels in FILE are kept",
     .percent = &given.level_pct},
    {"step", 0, "TIME", "length of each step of the profile (default 1s)",
     .duration_ns = &given.step_ns},
    {"calibrate", 0, NULL, "afterwards, load one CPU and the memory for 2 s to calibrate the probe",
     .flag = &given.calibrate},
    {"no-probe", 0, NULL, "without a PMU, do not estimate the use of caches and memory",
     .flag = &given.no_probe},
    {0},
};

static int check_usage(char **command)
{
    bool attached = given.pid || given.cgroup;
    if (!*command && !attached && !given.recording)
        return usage_error("name a command, or give --pid, --cgroup or --from");
    if (!given.output)
        return usage_error("name the profile to write, as in '-o load.json'");
    if (given.recording && (*command || attached))
        return usage_error("--from cannot be combined with a command, --pid or --cgroup");
    if (given.calibrate && (given.no_probe || given.recording))
        return usage_error("--calibrate cannot be combined with --no-probe or --from");
    if (same_file(given.recording, given.output))
        return usage_error("--output would overwrite the recording");
    if (given.duration_ns && (*command || given.recording))
        return usage_error("--duration applies only to --pid or --cgroup without a command");
    if (given.step_ns < 100 * MILLISECOND || given.step_ns > 3600 * SECOND)
        return usage_error("--step: it must be from 100ms to 1h");
    if (given.level_pct < MIN_LEVEL_PCT || given.level_pct > MAX_LEVEL_PCT)
        return usage_error("--level: it must be from %g to %d%%", MIN_LEVEL_PCT, MAX_LEVEL_PCT);
    return check_attachment(given.pid, given.cgroup);
}

static bool has_old_profile(void)
{
    struct stat file;
    return stat(given.output, &file) == 0 && S_ISREG(file.st_mode) && file.st_size > 0;
}

static int read_kept_levels(struct load_profile *kept)
{
    if (isnan(given.level_pct) || !has_old_profile())
        return 0;
    int status = load_profile_read(kept, given.output);
    if (status == 0 && kept->level_count == MAX_LEVELS)
        status = fail(-E2BIG, "%s has %d levels, which is the limit", given.output, MAX_LEVELS);
    return status;
}

static char *describe(const struct subject_request *request, int exit_code)
{
    char *subject = given.recording ? text_new("%s", given.recording) : subject_describe(request);
    char *source = text_new(exit_code ? "%s (exit status %d)" : "%s", subject, exit_code);
    free(subject);
    return source;
}

/* Interrupting a server is the normal way to end its cloning, and so is no failure. */
static int check_exit_code(int exit_code, json_t *warnings)
{
    int signal = exit_code - EXIT_SIGNAL_BASE;
    if (exit_code == 0 || signal == SIGINT || signal == SIGTERM || signal == SIGHUP)
        return 0;
    if (has_old_profile())
        return fail(-ECANCELED,
                    "%s was kept as it was, because the command ended with exit status %d",
                    given.output, exit_code);
    json_append_printf(warnings, "the command ended with exit status %d", exit_code);
    return 0;
}

static int clone_into(struct output *output, const struct load_profile *kept, char **command,
                      struct load_trace *trace)
{
    struct subject_request request = {*command ? command : NULL, (pid_t)given.pid, given.cgroup,
                                      .duration_ns = given.duration_ns};
    struct load_level level = {.level_pct = isnan(given.level_pct) ? 100 : given.level_pct};
    json_t *warnings = must(json_array());
    int status = given.recording ? trace_recording(trace, given.recording)
                                 : trace_live(trace, &request, warnings);
    if (status < 0 || (status = build_profile(trace, &level, warnings)) < 0 ||
        (status = check_exit_code(trace->ending.exit_code, warnings)) < 0) {
        output_abandon(output);
    } else {
        char *source = describe(&request, trace->ending.exit_code);
        load_profile_write(output_begin(output), kept, &level, source, trace->machine);
        if ((status = output_close(output)) == 0) {
            print_styled(stderr, NULL, "%s: ", given.output);
            load_level_print(stderr, &level);
            print_warnings(stderr, 0, warnings);
        }
        free(source);
    }
    free(level.steps);
    json_decref(warnings);
    return status;
}

static int run_clone(char **operands)
{
    if (check_usage(operands))
        return EXIT_USAGE;

    struct output output;
    struct load_profile kept = {0};
    struct load_trace trace = {
        .probe_mode = given.no_probe    ? NEVER_PROBE
                      : given.calibrate ? CALIBRATE_PROBE
                                        : PROBE,
        .bins.step_s = seconds_of(given.step_ns),
    };
    int status = EXIT_SUCCESS;
    if (read_kept_levels(&kept) < 0 || output_open(&output, given.output, NULL) < 0 ||
        clone_into(&output, &kept, operands, &trace) < 0)
        status = failure();
    time_bins_free(&trace.bins);
    load_profile_free(&kept);
    return exit_like(trace.ending.exit_code ? trace.ending.exit_code : status, trace.ending.signal);
}

const struct command clone_command = {
    .name = "clone",
    .summary = "record a workload's event rates, for prony replay",
    .usage = "-o FILE [OPTION...] [--] COMMAND [ARGUMENT...]\n"
             "-o FILE [OPTION...] (--pid PID | --cgroup PATH) [-- COMMAND]\n"
             "-o FILE [OPTION...] --from RECORDING",
    .details = "The exit status is that of COMMAND. With --pid or --cgroup, recording stops at "
               "Ctrl-C, after "
               "--duration, or when the process or COMMAND exits.",
    .example = "prony clone -o load.json --pid $(cat /run/nginx.pid) --duration 60s",
    .options = options,
    .wraps = true,
    .run = run_clone,
};
