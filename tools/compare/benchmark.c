#include "compare/benchmark.h"

#include "base/clock.h"
#include "base/text.h"
#include "compare/adjustment.h"
#include "output/progress.h"
#include "util/alloc.h"

#include <stdlib.h>

enum { MAX_WARMUPS = 3, ROUNDS_TO_FIND_READINGS = 5 };

#define WARMUP_TIME SECOND
#define SHORT_RUN_S 0.1

/* Most disturbances cannot be judged in a short run, and setting up their sources would take as
 * long as the run itself. */
static const char *const short_run_meters[] = {
    "cmd.*", "cgroup.*", "system.*_j", "system.*throttles", SLOWDOWN_GLOBS, NULL,
};

struct benchmark {
    const struct benchmark_options *settings;
    struct comparison *comparison;
    struct runner runner;
    struct progress_bar progress;
    unsigned short random[3];
    int64_t start_ns; /* of the first measured round; 0 during warm-up */
};

/* The fraction of the benchmark that is complete after `rounds`; 1 or more at its end. */
static double fraction_done(const struct benchmark *benchmark, double rounds)
{
    const struct benchmark_options *settings = benchmark->settings;
    double of_time = (double)(monotonic_ns() - benchmark->start_ns) / (double)settings->duration_ns;
    return fmax(rounds / (double)settings->max_rounds,
                fmin(of_time, rounds / (double)settings->min_rounds));
}

/* It shows no interim result, because stopping on a favourable one would invalidate the confidence
 * level. */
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
        if (!benchmark->runner.options.show_output)
            show_progress(benchmark, turn);
        status = runner_measure(&benchmark->runner, order[turn], &reports[order[turn]]);
    }
    bool short_runs = true;
    for (size_t i = 0; i < count; i++) {
        short_runs &= figures_value(&reports[i].figures, "cmd.wall_s") < SHORT_RUN_S;
        if (status == 0 && benchmark->start_ns)
            candidate_record(&candidates[i], &reports[i]);
        run_report_free(&reports[i]);
    }
    benchmark->runner.options.sources.globs = short_runs ? short_run_meters : NULL;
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

static int check_measurable(const struct comparison *comparison, bool is_complete)
{
    for (size_t i = 0; i < comparison->count; i++) {
        const struct candidate *candidate = &comparison->candidates[i];
        if (comparison->by != METRIC_ADJUSTED && !*candidate->series[comparison->by].record.name)
            return fail(-ENODATA, "cannot measure the %s on this machine ('prony info' says why)",
                        compare_metrics[comparison->by].words);
        if (comparison->by == METRIC_ADJUSTED &&
            (is_complete || candidate->runs == ROUNDS_TO_FIND_READINGS) && !can_adjust(candidate))
            return fail(
                -ENODATA,
                "cannot adjust the CPU time of '%.200s': it uses too little to be probed, or "
                "the probes do not work here ('prony info' tells); use --by cpu",
                candidate_label(candidate));
    }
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
        if (status < 0 || (rounds >= 2 && (status = check_measurable(comparison, false)) < 0))
            return status;
        bool may_stop =
            benchmark->settings->may_stop_early && rounds >= benchmark->settings->min_rounds;
        if (fraction_done(benchmark, (double)rounds) >= 1 ||
            (may_stop && comparison_can_stop_early(comparison, budget)))
            return 0;
    }
}

/* A stop signal would end a cleanup command too. An earlier failure keeps its message. */
static void clean_up(struct runner *runner, struct benchmark_ending *ending)
{
    char *earlier = must(strdup(error_text()));
    ending->error_output = runner->error_output;
    runner->error_output = NULL;
    if (!recorded_stop_signal() && runner_clean_up(runner) < 0)
        ending->cleanup_error = must(strdup(error_text()));
    ending->cleanup_output = runner->error_output;
    error_set("%s", earlier);
    free(earlier);
}

int benchmark_run(const struct benchmark_options *settings, struct comparison *comparison,
                  struct benchmark_ending *ending)
{
    struct machine machine;
    /* Mix the bits, or nearby seeds would begin with the same random numbers. */
    uint64_t bits = (comparison->seed + 1) * UINT64_C(0x9e3779b97f4a7c15);
    struct benchmark benchmark = {settings,
                                  comparison,
                                  {settings->runner, comparison, &machine},
                                  .random = {bits >> 16, bits >> 32, bits >> 48}};
    int status;
    if ((status = runner_check(&benchmark.runner)) < 0 || (status = machine_open(&machine)) < 0)
        return status;
    const char *processor = machine_name(&machine);
    text_copy(comparison->processor, sizeof comparison->processor, processor ? processor : "");
    comparison->cpus = machine.cpu_count;

    struct alpha_budget budget = {0};
    defer_stop_signals();
    if ((status = warm_up(&benchmark)) == 0)
        status = run_rounds(&benchmark, &budget);
    clean_up(&benchmark.runner, ending);
    restore_stop_signals();
    progress_clear(&benchmark.progress);
    machine_close(&machine);
    ending->interruption = recorded_stop_signal();
    if (status < 0 || (status = check_measurable(comparison, true)) < 0)
        return status;

    for (size_t i = 0; i < comparison->count; i++)
        candidate_mark_outliers(&comparison->candidates[i]);
    comparison_conclude(comparison, &budget);
    return 0;
}
