#include "measure/competition.h"

#include "measure/thresholds.h"
#include "util/alloc.h"

#define LEAST_STEAL_S 0.05
#define OTHERS_CPUS   0.3
#define OTHERS_SHARE  0.05 /* of all the CPUs */

static double wall_s(const struct run_report *report)
{
    return figures_value(&report->figures, "cmd.wall_s");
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
static double check_others(const struct machine *machine, struct run_report *report)
{
    const struct figures *figures = &report->figures;
    double others_s = figures_value(figures, "system.busy_s") - figures_value(figures, "cmd.cpu_s");
    double cpus = fmin(others_s / wall_s(report), (double)machine->cpu_count);
    if (isnan(others_s))
        return 0;
    if (cpus >= fmax(OTHERS_CPUS, OTHERS_SHARE * (double)machine->cpu_count))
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
    check_steal(report);
    /* Children that were not counted are not to be blamed as other processes. */
    return !(report->warnings[DISTURBED_ACCOUNTING] && subject_usage(subject)) &&
           check_others(measurement->connection.machine, report) >= OTHERS_CPUS;
}
