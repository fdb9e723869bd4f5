#include "compare/benchmark.h"

#include "base/clock.h"
#include "base/text.h"
#include "board/naming.h"
#include "compare/progress.h"
#include "process/subject.h"
#include "util/alloc.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

enum { MIN_ROUNDS = 10, MAX_WARMUPS = 3 };

#define WARMUP_TIME SECOND
#define SHORT_RUN_S 0.1

/* Most disturbances cannot be judged in a short run, and setting up their sources would take as
 * long as the run itself. */
static const char *const short_run_meters[] = {
    "cmd.*", "cgroup.*", "system.*_j", "system.*throttles", "system.clock_mhz", NULL,
};

struct benchmark {
    const struct benchmark_options *settings;
    struct comparison *comparison;
    struct machine machine;
    struct progress_bar progress;
    unsigned short random[3];
    int streams[3];
    int64_t start_ns; /* of the first measured round; 0 during warm-up */
    bool short_runs;  /* every run of the last round was short */
};

static bool is_program(const char *name)
{
    if (strchr(name, '/'))
        return true;
    bool found = false;
    for (const char *rest = getenv("PATH"); rest && *rest && !found; rest += *rest == ':') {
        size_t length = strcspn(rest, ":");
        char *path = text_new("%.*s/%s", (int)length, rest, name);
        found = access(path, X_OK) == 0;
        free(path);
        rest += length;
    }
    return found;
}

/* Returns a NULL-terminated vector, which one free() releases. */
static char **command_to_argv(const char *command, bool shell)
{
    size_t size = strlen(command) + 1, max_words = size / 2 + 4;
    char **words = must(calloc(1, max_words * sizeof *words + size));
    char *text = memcpy(words + max_words, command, size);
    if (shell)
        return memcpy(words, (char *[]){"/bin/sh", "-c", text}, 3 * sizeof *words);

    char *rest;
    for (char **word = words; (*word = strtok_r(word == words ? text : NULL, " ", &rest));)
        word++;
    return words;
}

/* A shell adds a millisecond to a run, so it is not used for a program with plain arguments. */
static bool needs_shell(const char *command)
{
    char **words = command_to_argv(command, false);
    bool direct = is_plain_name(command, " ./=:,+@%") && words[0] && !strchr(words[0], '=') &&
                  is_program(words[0]);
    free(words);
    return !direct;
}

static int check_stop(void)
{
    return recorded_stop_signal() ? fail(-EINTR, "interrupted before two rounds were complete") : 0;
}

static int check_exit(const char *command, const struct run_ending *ending)
{
    if (recorded_stop_signal())
        return check_stop();
    if (ending->exec_error)
        return as_failure(error_set_system(-ending->exec_error, "cannot run '%.300s'", command));
    if (ending->signal)
        return fail(-ECHILD, "'%.300s' was ended by a signal: %s", command,
                    strsignal(ending->signal));
    if (ending->exit_code)
        return fail(-ECHILD, "'%.300s' failed with exit status %d%s", command, ending->exit_code,
                    ending->exit_code == EXIT_NOT_FOUND
                        ? " (command not found)"
                        : "; run it alone to see why, or add '|| true' if that is expected");
    return 0;
}

static int prepare(const char *command, const int *streams)
{
    struct subject subject;
    char **argv = command_to_argv(command, true);
    int status = subject_open(&subject, &(struct subject_request){argv, .streams = streams});
    if (status == 0)
        subject_start(&subject);
    subject_close(&subject);
    free(argv);
    return status < 0 ? status : check_exit(command, &subject.ending);
}

static int run_once(const struct benchmark *benchmark, const char *command,
                    struct run_report *report)
{
    int status = check_stop();
    if (status < 0 || (benchmark->settings->prepare &&
                       (status = prepare(benchmark->settings->prepare, benchmark->streams)) < 0))
        return status;
    char **argv = command_to_argv(command, benchmark->comparison->shell);
    struct run_request request = {.subject = {argv, .streams = benchmark->streams},
                                  .skip_neighbour_probe = true,
                                  .sources = benchmark->settings->sources};
    request.sources.globs = benchmark->short_runs ? short_run_meters : NULL;
    status = measure(&benchmark->machine, &request, report);
    free(argv);
    return status < 0 ? status : check_exit(command, &report->ending);
}

/* The fraction of the benchmark that is complete after `rounds`; 1 or more at its end. */
static double fraction_done(const struct benchmark *benchmark, double rounds)
{
    const struct benchmark_options *settings = benchmark->settings;
    if (settings->rounds)
        return rounds / (double)settings->rounds;
    double of_time = (double)(monotonic_ns() - benchmark->start_ns) / (double)settings->duration_ns;
    return fmax(rounds / DEFAULT_ROUNDS, fmin(of_time, rounds / MIN_ROUNDS));
}

static void show_progress(struct benchmark *benchmark, size_t turn)
{
    size_t rounds = benchmark->comparison->candidates[0].runs;
    double share = 0;
    char label[64] = "warming up";
    if (benchmark->start_ns) {
        share =
            fraction_done(benchmark, (double)rounds + (double)turn / benchmark->comparison->count);
        double left_s = seconds_of(monotonic_ns() - benchmark->start_ns) * fmax(0, 1 / share - 1);
        text_format(label, sizeof label, share > 0 ? "round %zu, up to %.0f s left" : "round %zu",
                    rounds + 1, ceil(left_s));
    }
    progress_show(&benchmark->progress, share, label);
}

static int run_round(struct benchmark *benchmark)
{
    struct candidate *candidates = benchmark->comparison->candidates;
    size_t count = benchmark->comparison->count, order[MAX_COMMANDS] = {0};
    for (size_t i = 0; i < count; i++) {
        size_t place = (size_t)(erand48(benchmark->random) * (double)(i + 1));
        order[i] = order[place];
        order[place] = i;
    }

    struct run_report reports[MAX_COMMANDS] = {0};
    int status = 0;
    for (size_t turn = 0; status == 0 && turn < count; turn++) {
        show_progress(benchmark, turn);
        status = run_once(benchmark, candidates[order[turn]].command, &reports[order[turn]]);
    }
    benchmark->short_runs = true;
    for (size_t i = 0; i < count; i++) {
        benchmark->short_runs &= figures_value(&reports[i].figures, "cmd.wall_s") < SHORT_RUN_S;
        if (status == 0 && benchmark->start_ns)
            candidate_record(&candidates[i], &reports[i]);
        run_report_free(&reports[i]);
    }
    return status;
}

static int warm_up(struct benchmark *benchmark)
{
    bool automatic = benchmark->settings->warmups == AUTOMATIC;
    int64_t end_ns = automatic ? monotonic_ns() + WARMUP_TIME : INT64_MAX;
    int status = 0;
    for (int left = automatic ? MAX_WARMUPS : benchmark->settings->warmups;
         status == 0 && left > 0 && monotonic_ns() < end_ns; left--)
        status = run_round(benchmark);
    return status;
}

static int check_measurable(const struct comparison *comparison)
{
    for (size_t i = 0; i < comparison->count; i++)
        if (!*comparison->candidates[i].series[comparison->by].record.name)
            return fail(-ENODATA, "cannot measure the %s on this machine ('prony info' says why)",
                        compare_metrics[comparison->by].words);
    return 0;
}

static int run_rounds(struct benchmark *benchmark, struct alpha_budget *budget)
{
    struct comparison *comparison = benchmark->comparison;
    benchmark->start_ns = monotonic_ns();
    for (;;) {
        int status = run_round(benchmark);
        size_t rounds = comparison->candidates[0].runs;
        if (status == -EINTR && rounds >= 2)
            return 0;
        if (status < 0 || (rounds >= 2 && (status = check_measurable(comparison)) < 0))
            return status;
        if (fraction_done(benchmark, (double)rounds) >= 1 ||
            (benchmark->settings->may_stop_early && comparison_can_stop_early(comparison, budget)))
            return 0;
    }
}

int benchmark_run(const struct benchmark_options *settings, struct comparison *comparison,
                  int *interruption)
{
    /* Mix the bits, or nearby seeds would begin with the same random numbers. */
    uint64_t bits = (comparison->seed + 1) * UINT64_C(0x9e3779b97f4a7c15);
    struct benchmark benchmark = {settings, comparison,
                                  .random = {bits >> 16, bits >> 32, bits >> 48}};
    int status = machine_open(&benchmark.machine);
    if (status < 0)
        return status;
    const char *processor = machine_name(&benchmark.machine);
    text_copy(comparison->processor, sizeof comparison->processor, processor ? processor : "");
    comparison->cpus = benchmark.machine.cpu_count;

    comparison->shell = comparison->baseline && comparison->baseline->shell;
    for (size_t i = 0; i < comparison->count; i++)
        comparison->shell |= needs_shell(comparison->candidates[i].command);

    int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    for (size_t i = 0; i < LENGTH(benchmark.streams); i++)
        benchmark.streams[i] = null;

    struct alpha_budget budget = {0};
    defer_stop_signals();
    if ((status = warm_up(&benchmark)) == 0)
        status = run_rounds(&benchmark, &budget);
    restore_stop_signals();
    progress_clear(&benchmark.progress);
    close(null);
    machine_close(&benchmark.machine);
    *interruption = recorded_stop_signal();
    if (status < 0)
        return status;

    for (size_t i = 0; i < comparison->count; i++)
        candidate_mark_outliers(&comparison->candidates[i]);
    comparison_conclude(comparison, &budget);
    return 0;
}
