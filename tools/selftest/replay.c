/* Clones a workload, replays it, and compares the replay with the original. */
#include "load_capture/profile_builder.h"
#include "load_run/sweep.h"
#include "selftest/original.h"
#include "selftest/parts.h"
#include "util/alloc.h"

#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>

enum { ALLOWED_PCT = 10 };

/* Also measures the original's busy CPUs from its CPU-time clock, independently of the clone. */
static int clone_original(struct selftest *test, size_t threads, struct load_level *level,
                          double *busy_cpus)
{
    clockid_t clock;
    pid_t pid = workload_start(threads);
    if (pid < 0)
        return pid;

    struct load_trace trace = {.bins.step_s = 1};
    struct trace_request request = {.pid = pid, .duration_ns = 3 * test->load_ns};
    int status = -clock_getcpuclockid(pid, &clock);
    if (status < 0) {
        status = error_set_system(status, "cannot read the workload's CPU time");
    } else {
        int64_t cpu_ns = clock_ns(clock), start_ns = monotonic_ns();
        status = trace_live(&trace, &request);
        *busy_cpus = (double)(clock_ns(clock) - cpu_ns) / (double)(monotonic_ns() - start_ns);
    }
    kill(pid, SIGKILL);
    waitpid(pid, NULL, 0);

    json_t *warnings = must(json_array());
    if (status == 0 && (test->signal = trace.interruption) == 0)
        status = build_profile(&trace, level, warnings);
    json_decref(warnings);
    time_bins_free(&trace.bins);
    return status;
}

static double busy_cpus_of(const struct level_report *report)
{
    double busy_ns = 0;
    for (size_t i = 0; i < report->outcome_count; i++)
        if (report->outcomes[i].event == PRONY_USER_TIME ||
            report->outcomes[i].event == PRONY_SYSTEM_TIME)
            busy_ns += load_result_events(&report->outcomes[i].result);
    return busy_ns / 1e9 / report->seconds;
}

static void compare(struct selftest *test, const char *what, const char *unit, double replay,
                    double original)
{
    struct check check = {
        .what = what,
        .unit = unit,
        .load = "A replay of threads that compress text",
        .subject = {"replay", replay},
        .reference = {"original", original},
        .allowed = ALLOWED_PCT,
    };
    report_check(test, &check);
}

static void report_results(struct selftest *test, const struct level_report *report,
                           double busy_cpus)
{
    compare(test, "busy CPUs", "", busy_cpus_of(report), busy_cpus);
    if (isnan(report->power_error_pct))
        report_unchecked(test, "a replay's power",
                         "no sensor of energy can be read ('prony info' says why)");
    else
        compare(test, "power", "W", report->power->value, report->cloned_power_w);
}

void check_replay(struct selftest *test, const struct selftest_host *host)
{
    double busy_cpus = NAN;
    struct load_level level = {.level_pct = 100};
    struct load_profile profile = {&level, 1};
    struct sweep sweep = {.profile = &profile, .options.size = sizeof sweep.options};
    int status = clone_original(test, host->placement.core_count, &level, &busy_cpus);
    if (status == 0 && !test->signal)
        status = sweep_level(&sweep, level.level_pct);

    test->signal = test->signal ? test->signal : sweep.signal;
    if (status < 0)
        report_unchecked(test, "a replay", error_text());
    else if (!test->signal)
        report_results(test, sweep.levels, busy_cpus);
    sweep_free(&sweep);
    free(level.steps);
}
