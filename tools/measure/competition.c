#include "measure/competition.h"

#include "base/sysroot.h"
#include "client/wall_time.h"
#include "measure/thresholds.h"
#include "util/alloc.h"

#include <stdlib.h>

#define LEAST_STEAL_S 0.05
#define OTHERS_CPUS   0.3
#define OTHERS_SHARE  0.05 /* of all the CPUs */

/* Shares of the wall time. */
#define DELAYED_SHARE  0.1
#define IO_BOUND_SHARE 0.2

static double wall_s(const struct run_report *report)
{
    return figures_value(&report->figures, "cmd.wall_s");
}

/* I/O keeps kernel threads busy, and each wake-up of an idle virtual CPU counts as steal time.
 * Those are effects of the wait, and not causes. */
static bool is_explained_by_io(const struct wall_time_shares *shares, double lost_share)
{
    return shares->io_wait >= IO_BOUND_SHARE && lost_share < shares->io_wait / 2;
}

static void check_steal(struct run_report *report)
{
    double steal_s = figures_value(&report->figures, "system.steal_s");
    double wanted_s = steal_s + figures_value(&report->figures, "system.busy_s");
    if (steal_s >= LEAST_STEAL_S && steal_s >= STEAL_SHARE * wanted_s)
        run_report_warn(report, DISTURBED_STEAL,
                        text_new("the hypervisor withheld %.0f%% of the CPU time that this machine "
                                 "asked for (%s of steal time)",
                                 100 * steal_s / wanted_s, format_value(steal_s, "s").text));
}

static void check_quota(struct run_report *report)
{
    const struct figures *figures = &report->figures;
    double periods = figures_value(figures, "cgroup.throttled_periods");
    if (periods > 0)
        run_report_warn(
            report, DISTURBED_QUOTA,
            text_new("the cgroup's CPU quota throttled it for %s, in %.0f of %.0f periods",
                     format_value(figures_value(figures, "cgroup.throttled_s"), "s").text, periods,
                     fmax(periods, figures_value(figures, "cgroup.periods"))));
}

/* Gives the CPUs that they kept busy. */
static double check_others(const struct machine *machine, const struct wall_time_shares *shares,
                           struct run_report *report)
{
    const struct figures *figures = &report->figures;
    double others_s = figures_value(figures, "system.busy_s") - figures_value(figures, "cmd.cpu_s");
    double cpus = fmin(others_s / wall_s(report), (double)machine->cpu_count);
    if (isnan(others_s) || is_explained_by_io(shares, shares->run_queue))
        return 0;

    /* On a large machine, a few others matter only if they were in the subject's way. */
    bool was_delayed = shares->run_queue >= DELAYED_SHARE && !report->warnings[DISTURBED_QUOTA];
    if (cpus >= OTHERS_CPUS && (was_delayed || cpus >= OTHERS_SHARE * (double)machine->cpu_count))
        run_report_warn(
            report, DISTURBED_OTHERS,
            text_new("other processes kept %.1f of the %zu CPUs busy", cpus, machine->cpu_count));
    return cpus;
}

bool find_competition(const struct measurement *measurement, const struct subject *subject,
                      struct run_report *report)
{
    check_quota(report);
    if (wall_s(report) < SHORTEST_JUDGED_S)
        return false;
    struct wall_time_shares shares = wall_time_shares(&report->figures);
    if (!is_explained_by_io(&shares, shares.stolen))
        check_steal(report);
    /* Children that were not counted are not to be blamed as other processes. */
    return !(report->warnings[DISTURBED_ACCOUNTING] && subject_usage(subject)) &&
           check_others(measurement->connection.machine, &shares, report) >= OTHERS_CPUS;
}

void name_competitors(struct process_poller *poller, struct run_report *report)
{
    const char *warning = report->warnings[DISTURBED_OTHERS];
    char *names = warning && sysroot_is_live() ? process_poller_describe_others(poller) : NULL;
    if (names)
        run_report_warn(report, DISTURBED_OTHERS, text_new("%s, including %s", warning, names));
    free(names);
}
