#include "base/number.h"
#include "base/text.h"
#include "log/detach.h"
#include "log/logger.h"
#include "output/format.h"
#include "sampling_options.h"
#include "subject_options.h"
#include "util/alloc.h"

#include <unistd.h>

static struct {
    bool detach;
    const char *interval, *cgroup;
    uint64_t rows, pid;
    int64_t duration_ns;
    char **command;
    struct recording_options recording;
    struct sampling_options sampling;
} given;

static const struct command_option options[] = {
    {"interval", 'i', "TIME",
     "a row this often (default a daemon's every frame, or else 100ms); a bare number is "
     "microseconds",
     .text = &given.interval},
    {"count", 'n', "N", "stop after N rows", .count = &given.rows},
    {"duration", 0, "TIME", "stop after this long", .duration_ns = &given.duration_ns},
    PID_OPTION(given.pid, "also record"),
    {"cgroup", 0, "PATH", "also record a cgroup", .text = &given.cgroup},
    {"output", 'o', "FILE", "write to FILE, compressed if it ends in .zst; -f is the same",
     .text = &given.recording.path, .other_letter = 'f'},
    {"force", 0, NULL, "replace files that exist", .flag = &given.recording.replace},
    {"rotate-size", 0, "SIZE", "go on in a numbered file at this size",
     .count = &given.recording.rotate_bytes},
    {"rotate-time", 0, "TIME", "go on in a numbered file this often",
     .duration_ns = &given.recording.rotate_ns},
    {"rotate-keep", 0, "N", "keep only the newest N files of this recording",
     .count = &given.recording.kept_files},
    {"detach", 'd', NULL, "run in the background, and print the process id", .flag = &given.detach},
    {"plain", 0, NULL, "leave out the # rows", .flag = &given.recording.plain},
    SAMPLING_OPTIONS(given.sampling),
    {0},
};

static int read_interval(const char *text, int64_t *interval_ns)
{
    double number;
    bool is_bare = parse_double(text, &number);
    char *with_unit = text_new("%s%s", text, is_bare ? "us" : "");
    int status = parse_duration(with_unit, interval_ns);
    free(with_unit);
    if (status < 0 || check_interval(*interval_ns) < 0)
        return usage_error("--interval: %s%s", error_text(),
                           is_bare ? ", and a bare number is microseconds" : "");
    if (is_bare)
        notice("taking -i %s as microseconds (%s)", text,
               format_value(seconds_of(*interval_ns), "s").text);
    return 0;
}

static int check_usage(char **command)
{
    static const char *const packed[] = {"*.gz", "*.bz2", "*.xz", "*.zip", NULL};
    const struct recording_options *recording = &given.recording;
    if (recording->path && matches_globs(packed, recording->path))
        return usage_error("--output: only zstd is written; end the name in .zst");
    if (command && !*command)
        return usage_error("name a command after --");
    if (given.duration_ns && command)
        return usage_error("--duration is for a recording with no command");
    if (given.detach && command)
        return usage_error("--detach is for a recording with no command");
    if (given.detach && !recording->path)
        return usage_error("--detach needs -o FILE");
    if ((recording->rotate_bytes || recording->rotate_ns) && !recording->path)
        return usage_error("rotating needs -o FILE");
    if (recording->kept_files && !recording->rotate_bytes && !recording->rotate_ns)
        return usage_error("--rotate-keep needs --rotate-size or --rotate-time");
    return check_attachment(given.pid, given.cgroup);
}

static int record(const struct log_request *request)
{
    struct sigaction on_closed_pipe;
    sigaction(SIGPIPE, NULL, &on_closed_pipe);
    struct logger logger;
    int starter = given.detach ? detach_begin() : 0;
    if (starter < 0 || logger_open(&logger, request) < 0)
        return failure();
    if (given.detach)
        detach_finish(starter);

    int status = logger_record(&logger);
    /* As any filter does, so that `prony log | head` ends without a word. */
    bool ends_silently =
        status == -EPIPE && !request->subject.argv && on_closed_pipe.sa_handler == SIG_DFL;
    int exit_code = status < 0 && !ends_silently ? failure() : EXIT_SUCCESS;
    if (status == 0 && logger.merger.last_row_ns && request->recording.path &&
        !request->recording.kept_files && isatty(STDERR_FILENO))
        notice("saved; to draw it: prony view %s -o page.html", request->recording.path);
    logger_close(&logger);
    if (ends_silently) {
        signal(SIGPIPE, SIG_DFL);
        raise(SIGPIPE);
    }

    const struct run_ending *ending = &logger.subject.ending;
    notice_if_not_run(request->subject.argv, ending->exec_error);
    return exit_like(ending->exit_code ? ending->exit_code : exit_code, ending->signal);
}

static int run_log(char **operands)
{
    if (given.recording.path && strcmp(given.recording.path, "-") == 0)
        given.recording.path = NULL;
    struct log_request request = {
        .connection.sources.globs = (const char *const *)operands,
        .recording = given.recording,
        .rows = given.rows,
        .subject = {given.command, (pid_t)given.pid, given.cgroup,
                    .duration_ns = given.duration_ns},
    };
    if (check_usage(given.command) ||
        read_sampling_options(&given.sampling, &request.connection.sources) ||
        (given.interval && read_interval(given.interval, &request.connection.interval_ns)))
        return EXIT_USAGE;
    return record(&request);
}

const struct command log_command = {
    .name = "log",
    .summary = "record meters over time, as CSV",
    .usage = "[OPTION...] [GLOB...] [-- COMMAND [ARGUMENT...]]",
    .details = "Reads a running daemon's board, or else samples for itself, until it is "
               "interrupted or COMMAND ends. With --pid or --cgroup, the cmd.* meters describe "
               "that process or cgroup. Exits as COMMAND did. 'prony view' draws a recording.",
    .example = "prony log -o run.csv 'system.*' 'cpu*.clock_mhz' -- make",
    .options = options,
    .after_dashes = &given.command,
    .run = run_log,
};
