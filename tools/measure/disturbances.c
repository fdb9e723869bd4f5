#include "measure/disturbances.h"

#include "base/text.h"
#include "measure/competition.h"
#include "measure/neighbour_probe.h"
#include "measure/thresholds.h"
#include "util/alloc.h"

static double wall_s(const struct run_report *report)
{
    return figures_value(&report->figures, "cmd.wall_s");
}

static void check_clock(const struct board_accumulator *frames, struct run_report *report)
{
    const struct meter_summary *clock = board_accumulator_find(frames, "system.clock_mhz");
    double busy_cpus = figures_value(&report->figures, "cmd.cpu_s") / wall_s(report);
    /* An idle CPU's clock wanders, and costs the command nothing. */
    if (!clock || clock->count < 4 || !(busy_cpus >= 0.5))
        return;
    double min = clock->steady_min, max = clock->steady_max;
    if (max - min > CLOCK_SHIFT_SHARE * max)
        run_report_warn(
            report, DISTURBED_CLOCK,
            text_new("the clock shifted between %.0f and %.0f MHz during the run", min, max));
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

/* Contention counts against the run only where the command cannot have caused it. */
static char *judge_memory(const struct machine *machine, const struct run_report *report,
                          bool others, bool may_probe)
{
    const struct figures *figures = &report->figures;
    double during_pct = figures_value(figures, "system.mem_contention_pct");
    bool contended = during_pct >= CONTENDED_PCT;
    if (isnan(during_pct) || (!contended && !others))
        return NULL;

    struct neighbour_load after =
        may_probe ? probe_neighbours(machine) : (struct neighbour_load){0};
    bool command_idle = figures_value(figures, "cmd.cpu_s") < 0.1 * wall_s(report);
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

static void check_readings(const struct board_accumulator *frames, struct run_report *report)
{
    for (size_t i = 0; i < report->figures.count; i++) {
        const struct meter_record *record = &report->figures.items[i].record;
        const struct meter_summary *summary = board_accumulator_find(frames, record->name);
        if (summary && summary->gaps > 0 && strcmp(record->unit, "J") == 0) {
            run_report_warn(report, DISTURBED_READINGS,
                            text_new("%s could not be followed for part of the run, so energy may "
                                     "read low",
                                     record->name));
            return;
        }
    }
}

void find_disturbances(const struct measurement *measurement, const struct subject *subject,
                       bool may_probe, struct run_report *report)
{
    const struct machine *machine = measurement->connection.machine;
    run_report_warn(report, DISTURBED_LEFTOVERS, subject_leftovers_warning(subject));
    run_report_warn(report, DISTURBED_ACCOUNTING, subject_accounting_warning(subject, machine));
    bool others = find_competition(measurement, subject, report);
    check_heat(report);
    check_readings(&measurement->frames, report);
    if (wall_s(report) < SHORTEST_JUDGED_S)
        return;

    check_clock(&measurement->frames, report);
    check_swap(report);
    run_report_warn(report, DISTURBED_MEMORY,
                    judge_memory(machine, report, others, may_probe && subject_usage(subject)));
}
