#include "measure/disturbances.h"

#include "base/text.h"
#include "measure/neighbour_probe.h"
#include "measure/thresholds.h"
#include "util/alloc.h"

/* The kernel counts busy and steal time in ticks, which say little about a shorter run. */
#define SHORTEST_JUDGED_S 0.2

#define LEAST_STEAL_S 0.05
#define OTHERS_CPUS   0.3
#define OTHERS_SHARE  0.05 /* of all the CPUs */

static void check_clock(const struct run *run, struct run_report *report)
{
    const struct span_meter *clock = span_find(&run->span, "system.clock_mhz");
    double busy_cpus = figures_value(&report->figures, "cmd.cpu_s") / seconds_of(run->wall_ns);
    /* An idle CPU's clock wanders, and costs the command nothing. */
    if (!clock || clock->steady.count < 2 || !(busy_cpus >= 0.5))
        return;
    double least = clock->steady.min, most = clock->steady.max;
    if (most - least > CLOCK_SHIFT_SHARE * most)
        run_report_warn(
            report, DISTURBED_CLOCK,
            text_new("the clock shifted between %.0f and %.0f MHz during the run", least, most));
}

static void check_steal(struct run_report *report)
{
    double steal_s = figures_value(&report->figures, "system.steal_s");
    double wanted_s = steal_s + figures_value(&report->figures, "system.busy_s");
    if (steal_s >= LEAST_STEAL_S && steal_s >= STEAL_SHARE * wanted_s)
        run_report_warn(report, DISTURBED_STEAL,
                        text_new("the hypervisor withheld %.0f%% of the CPU time that this machine "
                                 "asked for (%s of steal time)",
                                 100 * steal_s / wanted_s, format_amount(steal_s, "s").text));
}

static void check_quota(struct run_report *report)
{
    const struct figures *figures = &report->figures;
    double periods = figures_value(figures, "cgroup.throttled_periods");
    if (periods > 0)
        run_report_warn(
            report, DISTURBED_QUOTA,
            text_new("the cgroup's CPU quota throttled it for %s, in %.0f of %.0f periods",
                     format_amount(figures_value(figures, "cgroup.throttled_s"), "s").text, periods,
                     fmax(periods, figures_value(figures, "cgroup.periods"))));
}

static void check_heat(struct run_report *report)
{
    const struct figures *figures = &report->figures;
    double events = 0;
    for (size_t i = 0; i < figures->count; i++)
        if (ends_with(figures->items[i].record.name, "throttles"))
            events += figures->items[i].value;
    if (events > 0)
        run_report_warn(report, DISTURBED_HEAT,
                        text_new("the processor grew too hot and slowed itself (thermal "
                                 "throttling, %.0f %s)",
                                 events, events == 1 ? "time" : "times"));
}

static void check_swap(struct run_report *report)
{
    double stalled_pct = figures_value(&report->figures, "system.memory_stall_pct");
    if (stalled_pct >= STALL_PCT)
        run_report_warn(report, DISTURBED_SWAP,
                        text_new("RAM ran short: tasks waited for reclaim or swap during %.0f%% of "
                                 "the run",
                                 stalled_pct));
}

/* Gives the CPUs that they kept busy. */
static double check_others(const struct run *run, struct run_report *report)
{
    const struct figures *figures = &report->figures;
    double others_s = figures_value(figures, "system.busy_s") - figures_value(figures, "cmd.cpu_s");
    double cpus = fmin(others_s / seconds_of(run->wall_ns), (double)run->machine->cpu_count);
    if (isnan(others_s))
        return 0;
    if (cpus >= fmax(OTHERS_CPUS, OTHERS_SHARE * (double)run->machine->cpu_count))
        run_report_warn(report, DISTURBED_OTHERS,
                        text_new("other processes kept %.1f of the %zu CPUs busy", cpus,
                                 run->machine->cpu_count));
    return cpus;
}

/* Contention counts against the run only where the command cannot have caused it. */
static char *judge_memory(const struct run *run, const struct figures *figures, bool others)
{
    double during_pct = figures_value(figures, "system.mem_contention_pct");
    bool contended = during_pct >= CONTENDED_PCT;
    if (isnan(during_pct) || (!contended && !others))
        return NULL;

    struct aftermath after =
        run->usage && !run->brief ? inspect_aftermath(run->machine) : (struct aftermath){0};
    bool command_idle = figures_value(figures, "cmd.cpu_s") < 0.1 * seconds_of(run->wall_ns);
    if (others && after.slowdown_pct >= SLOWDOWN_PCT)
        return text_new("a neighbour was contending for memory: loads take %.0f%% longer beside "
                        "another process on this machine",
                        after.slowdown_pct);
    if (contended && (command_idle || after.contention_pct >= CONTENDED_PCT))
        return text_new("a neighbour was contending for memory: a load took %.0f ns, %.0f%% of it "
                        "spent waiting",
                        figures_value(figures, "system.mem_latency_ns"), during_pct);
    if (contended && others)
        return text_new("memory was contended (%.0f%% of a load's time was spent waiting), whether "
                        "by the other processes or by the work itself",
                        during_pct);
    return NULL;
}

static void check_readings(const struct run *run, struct run_report *report)
{
    for (size_t i = 0; i < run->span.count; i++) {
        const struct span_meter *entry = &run->span.meters[i];
        const struct meter_record *record = &entry->meter->record;
        if (entry->gaps > 0 && strcmp(record->unit, "J") == 0 &&
            figures_find(&report->figures, record->name)) {
            run_report_warn(report, DISTURBED_READINGS,
                            text_new("%s could not be followed for part of the run, so energy may "
                                     "read low",
                                     record->name));
            return;
        }
    }
}

void find_disturbances(const struct run *run, struct run_report *report)
{
    check_quota(report);
    check_heat(report);
    check_readings(run, report);
    if (seconds_of(run->wall_ns) < SHORTEST_JUDGED_S)
        return;

    check_clock(run, report);
    check_steal(report);
    check_swap(report);
    bool others = check_others(run, report) >= OTHERS_CPUS;
    run_report_warn(report, DISTURBED_MEMORY, judge_memory(run, &report->figures, others));
}
