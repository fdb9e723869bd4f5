#include "compare/contest.h"

#include "base/clock.h"
#include "base/text.h"
#include "compare/invocation.h"
#include "compare/progress.h"
#include "process/child.h"
#include "util/alloc.h"

#include <stdlib.h>

enum { FEWEST_ROUNDS = 10, MAX_WARMUPS = 3 };

#define WARMUP_TIME SECOND
#define SHORT_RUN_S 0.1

/* Most disturbances cannot be judged in a short run, and setting up their sources would take as
 * long as the run itself. */
static const char *const short_run_meters[] = {
    "cmd.*", "cgroup.*", "system.*_j", "system.*throttles", "system.clock_mhz", NULL,
};

struct contest {
    const struct contest_rules *rules;
    struct comparison *comparison;
    struct machine machine;
    struct progress progress;
    unsigned short random[3];
    int64_t start_ns; /* of the first round that counts; 0 while warming up */
    bool short_runs;  /* in the last round, all were */
};

static int check_stop(void)
{
    return stop_noted() ? fail(-EINTR, "interrupted before two rounds were complete") : 0;
}

static int check_ending(const char *command, const struct run_report *report)
{
    if (stop_noted())
        return check_stop();
    if (report->exec_error)
        return as_failure(error_set_system(-report->exec_error, "cannot run '%.300s'", command));
    if (report->signal)
        return fail(-ECHILD, "'%.300s' was ended by a signal: %s", command,
                    strsignal(report->signal));
    if (report->exit_code)
        return fail(-ECHILD, "'%.300s' failed with exit status %d%s", command, report->exit_code,
                    report->exit_code == EXIT_NOT_FOUND
                        ? " (command not found)"
                        : "; run it alone to see why, or add '|| true' if that is expected");
    return 0;
}

static int prepare(const char *command)
{
    struct child child;
    char **argv = invocation_of(command, true);
    int status = child_prepare(&child, argv, true);
    free(argv);
    if (status < 0)
        return status;
    child_release(&child);
    while (!child_wait(&child, monotonic_ns() + SECOND))
        continue;
    return check_ending(command, &(struct run_report){.exit_code = child.exit_code,
                                                      .signal = child.signal,
                                                      .exec_error = child.exec_error});
}

static int run_once(const struct contest *contest, const char *command, struct run_report *report)
{
    int status = check_stop();
    if (status < 0 || (contest->rules->prepare && (status = prepare(contest->rules->prepare)) < 0))
        return status;
    char **argv = invocation_of(command, contest->comparison->shell);
    struct run_request request = {
        .argv = argv, .silent = true, .brief = true, .sources = contest->rules->sources};
    request.sources.globs = contest->short_runs ? short_run_meters : NULL;
    status = measure(&contest->machine, &request, report);
    free(argv);
    return status < 0 ? status : check_ending(command, report);
}

/* How much of the plan so many rounds are; 1 or more at its end. */
static double share_done(const struct contest *contest, double rounds)
{
    const struct contest_rules *rules = contest->rules;
    if (rules->rounds)
        return rounds / (double)rules->rounds;
    double of_time = (double)(monotonic_ns() - contest->start_ns) / (double)rules->duration_ns;
    return fmax(rounds / DEFAULT_ROUNDS, fmin(of_time, rounds / FEWEST_ROUNDS));
}

static void show_progress(struct contest *contest, size_t turn)
{
    size_t rounds = contest->comparison->contenders[0].runs;
    double share = 0;
    char label[64] = "warming up";
    if (contest->start_ns) {
        share = share_done(contest, (double)rounds + (double)turn / contest->comparison->count);
        double left_s = seconds_of(monotonic_ns() - contest->start_ns) * fmax(0, 1 / share - 1);
        text_format(label, sizeof label, share > 0 ? "round %zu, up to %.0f s left" : "round %zu",
                    rounds + 1, ceil(left_s));
    }
    progress_show(&contest->progress, share, label);
}

static int run_round(struct contest *contest)
{
    struct contender *contenders = contest->comparison->contenders;
    size_t count = contest->comparison->count, order[MAX_COMMANDS] = {0};
    for (size_t i = 0; i < count; i++) {
        size_t place = (size_t)(erand48(contest->random) * (double)(i + 1));
        order[i] = order[place];
        order[place] = i;
    }

    struct run_report reports[MAX_COMMANDS] = {0};
    int status = 0;
    for (size_t turn = 0; status == 0 && turn < count; turn++) {
        show_progress(contest, turn);
        status = run_once(contest, contenders[order[turn]].command, &reports[order[turn]]);
    }
    contest->short_runs = true;
    for (size_t i = 0; i < count; i++) {
        contest->short_runs &= figures_value(&reports[i].figures, "cmd.wall_s") < SHORT_RUN_S;
        if (status == 0 && contest->start_ns)
            contender_record(&contenders[i], &reports[i]);
        run_report_free(&reports[i]);
    }
    return status;
}

static int warm_up(struct contest *contest)
{
    bool automatic = contest->rules->warmups == AUTOMATIC;
    int64_t end_ns = automatic ? monotonic_ns() + WARMUP_TIME : INT64_MAX;
    int status = 0;
    for (int left = automatic ? MAX_WARMUPS : contest->rules->warmups;
         status == 0 && left > 0 && monotonic_ns() < end_ns; left--)
        status = run_round(contest);
    return status;
}

static int check_measurable(const struct comparison *comparison)
{
    for (size_t i = 0; i < comparison->count; i++)
        if (!*comparison->contenders[i].series[comparison->by].record.name)
            return fail(-ENODATA, "nothing here tells the %s ('prony info' says why)",
                        aspect_names[comparison->by].words);
    return 0;
}

static int run_rounds(struct contest *contest, struct risk_account *account)
{
    struct comparison *comparison = contest->comparison;
    contest->start_ns = monotonic_ns();
    for (;;) {
        int status = run_round(contest);
        size_t rounds = comparison->contenders[0].runs;
        if (status == -EINTR && rounds >= 2)
            return 0;
        if (status < 0 || (rounds >= 2 && (status = check_measurable(comparison)) < 0))
            return status;
        if (share_done(contest, (double)rounds) >= 1 ||
            (contest->rules->may_stop_early && verdict_is_clear(comparison, account)))
            return 0;
    }
}

int contest_run(const struct contest_rules *rules, struct comparison *comparison, int *interruption)
{
    /* Spread over all the bits, or nearby seeds would begin with the same draws. */
    uint64_t bits = (comparison->seed + 1) * UINT64_C(0x9e3779b97f4a7c15);
    struct contest contest = {rules, comparison, .random = {bits >> 16, bits >> 32, bits >> 48}};
    int status = machine_open(&contest.machine);
    if (status < 0)
        return status;
    const char *processor = machine_name(&contest.machine);
    text_copy(comparison->processor, sizeof comparison->processor, processor ? processor : "");
    comparison->cpus = contest.machine.cpu_count;

    comparison->shell = comparison->baseline && comparison->baseline->shell;
    for (size_t i = 0; i < comparison->count; i++)
        comparison->shell |= needs_shell(comparison->contenders[i].command);

    struct risk_account account = {0};
    stops_catch();
    if ((status = warm_up(&contest)) == 0)
        status = run_rounds(&contest, &account);
    stops_release();
    progress_clear(&contest.progress);
    machine_close(&contest.machine);
    *interruption = stop_noted();
    if (status < 0)
        return status;

    for (size_t i = 0; i < comparison->count; i++)
        contender_mark_outliers(&comparison->contenders[i]);
    verdict_reach(comparison, &account);
    return 0;
}
