#include "compare/runner.h"

#include "base/file.h"
#include "compare/command_line.h"
#include "util/alloc.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { STREAMS = 3, ERROR_TAIL_BYTES = 2048, VERBOSE_BYTES = 64 * 1024 };

static const char *shell_of(const struct runner *runner)
{
    return runner->options.shell ? runner->options.shell : DEFAULT_SHELL;
}

/* The size of a stream that is a file; otherwise 0. */
static off_t size_of(int fd)
{
    struct stat status;
    return fstat(fd, &status) == 0 ? status.st_size : 0;
}

static int open_input(const char *path)
{
    /* Opening a FIFO would block. */
    struct stat status;
    if (stat(path, &status) == 0 && (S_ISFIFO(status.st_mode) || S_ISDIR(status.st_mode)))
        return fail(-ESPIPE, "the input %s must be a file that every run can read again", path);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    return fd < 0 ? fail_errno("cannot read %s", path) : fd;
}

/* Standard error goes to a file in memory, since a pipe would wake us during the run. */
static int open_streams(const struct runner *runner, const char *input, bool keep_errors,
                        int streams[STREAMS])
{
    for (int fd = STDOUT_FILENO; fd < STREAMS; fd++) {
        streams[fd] = runner->options.show_output          ? fcntl(fd, F_DUPFD_CLOEXEC, 0)
                      : fd == STDERR_FILENO && keep_errors ? memfd_create("stderr", MFD_CLOEXEC)
                                                           : -1;
        if (streams[fd] < 0)
            streams[fd] = open("/dev/null", O_WRONLY | O_CLOEXEC);
    }
    streams[STDIN_FILENO] = open_input(input ? input : "/dev/null");
    return streams[STDIN_FILENO] < 0 ? streams[STDIN_FILENO] : 0;
}

static void close_streams(int streams[STREAMS])
{
    for (int fd = 0; fd < STREAMS; fd++)
        file_close(&streams[fd]);
}

/* Bounds the memory that a long run's standard error takes. */
static void drop_old_errors(const struct board_accumulator *frames, void *streams)
{
    (void)frames;
    int fd = ((int *)streams)[STDERR_FILENO];
    off_t excess = size_of(fd) - VERBOSE_BYTES;
    if (excess > 0)
        fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, excess);
}

static char *read_tail(int fd)
{
    char text[ERROR_TAIL_BYTES];
    off_t start = size_of(fd) > ERROR_TAIL_BYTES ? size_of(fd) - ERROR_TAIL_BYTES : 0;
    ssize_t size = pread(fd, text, sizeof text, start);
    for (ssize_t i = 0; i < size; i++)
        text[i] = (char)(text[i] ? text[i] : '?');
    return size > 0 ? text_new("%s%.*s", start ? "..." : "", (int)size, text) : NULL;
}

static int check_stop(void)
{
    return recorded_stop_signal() ? fail(-EINTR, "interrupted before two rounds were complete") : 0;
}

/* `option` names an untimed command, and is NULL for a timed one. */
static int check_ending(struct runner *runner, const char *option, const char *command,
                        const struct run_ending *ending, const int streams[STREAMS])
{
    if (recorded_stop_signal())
        return check_stop();
    if (ending->exec_error) {
        const char *program = option || runner->comparison->shell ? shell_of(runner) : command;
        return as_failure(error_set_system(-ending->exec_error, "cannot run '%.300s'", program));
    }
    if (!ending->exit_code || (!option && runner->options.ignore_failure))
        return 0;

    if (!runner->options.show_output)
        runner->error_output = read_tail(streams[STDERR_FILENO]);
    const char *label = option ? option : "", *gap = option ? " " : "";
    if (ending->signal)
        return fail(-ECHILD, "%s%s'%.300s' was ended by a signal: %s", label, gap, command,
                    strsignal(ending->signal));
    return fail(-ECHILD, "%s%s'%.300s' failed with exit status %d%s", label, gap, command,
                ending->exit_code,
                ending->exit_code == EXIT_NOT_FOUND ? " (command not found)"
                : option                            ? ""
                                                    : "; use --ignore-failure if that is expected");
}

static int run_untimed(struct runner *runner, const char *option, const char *command)
{
    if (!command)
        return 0;
    int streams[STREAMS], status = open_streams(runner, NULL, true, streams);
    if (status == 0) {
        struct subject subject;
        char **argv = command_to_argv(command, shell_of(runner));
        status = subject_open(&subject, &(struct subject_request){argv, .streams = streams});
        if (status == 0)
            subject_start(&subject);
        subject_close(&subject);
        free(argv);
        if (status == 0)
            status = check_ending(runner, option, command, &subject.ending, streams);
    }
    close_streams(streams);
    return status;
}

static int run_timed(struct runner *runner, size_t index, struct run_report *report)
{
    const struct candidate *candidate = &runner->comparison->candidates[index];
    int streams[STREAMS];
    int status = open_streams(runner, candidate->input, !runner->is_verbose[index], streams);
    if (status == 0) {
        char **argv = command_to_argv(candidate->command,
                                      runner->comparison->shell ? shell_of(runner) : NULL);
        struct run_request request = {
            .subject = {argv, .streams = streams},
            .skip_neighbour_probe = true,
            .sources = runner->options.sources,
            .observe = runner->options.show_output ? NULL : drop_old_errors,
            .context = streams,
        };
        if ((status = measure(runner->machine, &request, report)) == 0)
            status = check_ending(runner, NULL, candidate->command, &report->ending, streams);
        if (status == -ECHILD && runner->is_verbose[index])
            status = fail(
                status,
                "%s; its standard error is long and was discarded, so use --show-output to see it",
                error_text());
        runner->is_verbose[index] |= size_of(streams[STDERR_FILENO]) > VERBOSE_BYTES;
        free(argv);
    }
    close_streams(streams);
    return status;
}

static int check_words(const char *text)
{
    char **words = command_to_argv(text, NULL);
    int status = words ? 0 : -EINVAL;
    free(words);
    return status;
}

int runner_check(const struct runner *runner)
{
    const struct comparison *comparison = runner->comparison;
    int status = check_words(shell_of(runner));
    for (size_t i = 0; status == 0 && !comparison->shell && i < comparison->count; i++)
        status = check_words(comparison->candidates[i].command);
    return status;
}

int runner_clean_up(struct runner *runner)
{
    const struct candidate *all = runner->comparison->candidates, *set_up = runner->set_up;
    runner->set_up = NULL;
    int status = 0;
    for (size_t i = 0; set_up && status == 0 && i < runner->comparison->count; i++) {
        bool is_due = same_text(all[i].setup, set_up->setup);
        for (size_t k = 0; k < i; k++)
            is_due &= !same_text(all[k].setup, all[i].setup) ||
                      !same_text(all[k].cleanup, all[i].cleanup);
        if (is_due)
            status = run_untimed(runner, "--cleanup", all[i].cleanup);
    }
    return status;
}

/* One setup may undo another, as when both build the same file, so only the last one counts. */
static int set_up(struct runner *runner, const struct candidate *candidate)
{
    if (runner->set_up && same_text(runner->set_up->setup, candidate->setup))
        return 0;
    int status = runner_clean_up(runner);
    if (status == 0 && (status = run_untimed(runner, "--setup", candidate->setup)) == 0)
        runner->set_up = candidate;
    return status;
}

int runner_measure(struct runner *runner, size_t index, struct run_report *report)
{
    const struct candidate *candidate = &runner->comparison->candidates[index];
    int status;
    if ((status = check_stop()) < 0 || (status = set_up(runner, candidate)) < 0 ||
        (status = run_untimed(runner, "--prepare", candidate->prepare)) < 0)
        return status;
    return run_timed(runner, index, report);
}
