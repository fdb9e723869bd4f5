#include "measure/summary.h"

#include "base/array.h"
#include "base/text.h"
#include "machine/base_clock.h"
#include "machine/events.h"
#include "source/energy/energy_model.h"

#define THE_COMMAND SCOPE(CMD, 0)

static const char *const usual[] = {
    "cmd.cpu_s",        "cmd.peak_rss_bytes",    "cmd.context_switches",
    "cmd.page_faults",  "cmd.instructions",      "cmd.cycles",
    "cmd.cache_misses", "cmd.branch_misses",     "cmd.flops",
    "system.clock_mhz", "system.temp_c",         "system.energy_j",
    "system.power_w",   "system.mem_latency_ns", "system.mem_contention_pct",
};

static double value_over_run(const struct span_meter *entry)
{
    const struct meter_record *record = &entry->meter->record;
    if (record->kind == PRONY_COUNTER || entry->values.count == 0)
        return span_value(entry);
    if (is_peak(record))
        return entry->values.max;
    return ends_with(record->name, ".counted_pct") ? entry->recent[0] : span_value(entry);
}

static void add_meters(const struct run *run, struct run_report *report)
{
    for (size_t i = 0; i < run->span.count; i++) {
        const struct span_meter *entry = &run->span.meters[i];
        if (matches_globs(run->options->globs, entry->meter->record.name))
            figures_add(&report->figures, &entry->meter->record, value_over_run(entry));
    }
}

static double seconds_in(struct timeval time)
{
    return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

/* These need no privilege, and are right where perf's would silently be 0. A count that the user
 * asked of perf by name is kept. */
static void add_usage(const struct rusage *usage, struct figures *figures)
{
    const struct {
        const char *name;
        double value;
    } own[] = {
        {"cmd.user_s", seconds_in(usage->ru_utime)},
        {"cmd.system_s", seconds_in(usage->ru_stime)},
        {"cmd.cpu_s", seconds_in(usage->ru_utime) + seconds_in(usage->ru_stime)},
        {"cmd.peak_rss_bytes", (double)usage->ru_maxrss * 1024},
        {"cmd.context_switches", (double)(usage->ru_nvcsw + usage->ru_nivcsw)},
        {"cmd.involuntary_switches", (double)usage->ru_nivcsw},
        {"cmd.page_faults", (double)(usage->ru_minflt + usage->ru_majflt)},
        {"cmd.major_faults", (double)usage->ru_majflt},
    };
    for (size_t i = 0; i < LENGTH(own); i++)
        if (!figures_find(figures, own[i].name))
            figures_add_own(figures, THE_COMMAND, meter_quantity(own[i].name), "getrusage",
                            own[i].value);
}

static void add_estimate(struct figures *figures, const char *quantity, const char *source,
                         const char *note, double value, double low, double high)
{
    struct figure *figure = figures_add_own(figures, THE_COMMAND, quantity, source, value);
    if (figure) {
        figure->record.quality = PRONY_ESTIMATED;
        text_copy(figure->record.note, sizeof figure->record.note, note);
        figure->low = low;
        figure->high = high;
    }
}

/* The command's share of the busy time. At the least it owes its share of all the CPUs' time, as
 * if a busy CPU drew no more than an idle one; at the most, everything. */
static void add_energy_share(const struct run *run, struct figures *figures)
{
    double joules = figures_measured_j(figures);
    double cpu_s = figures_value(figures, "cmd.cpu_s");
    double capacity_s = seconds_of(run->wall_ns) * (double)run->machine->cpu_count;
    double busy_s = figures_value(figures, "system.busy_s");
    busy_s = fmax(cpu_s, isnan(busy_s) ? 0 : fmin(busy_s, capacity_s));
    if (isnan(cpu_s))
        return;

    double share = cpu_s > 0 ? cpu_s / busy_s : 0;
    add_estimate(figures, "energy_estimate_j", "cpu-share", "its share of the CPUs' busy time",
                 joules * share, joules * fmin(share, cpu_s / capacity_s), joules);
}

static void add_modelled_energy(const struct run *run, struct figures *figures)
{
    if (!isnan(figures_measured_j(figures)))
        return;
    struct energy_model model = energy_model_for(run->machine, run->options->watts);
    double joules = model.watts.full * figures_value(figures, "cmd.cpu_s");
    add_estimate(figures, "wall_energy_estimate_j", "energy-model", model.basis, joules,
                 joules * model.low, joules * model.high);
}

static void add_clocks(const struct run *run, struct figures *figures)
{
    const struct figure *own = figures_find(figures, "cmd.clock_mhz");
    if (own && !figures_find(figures, "system.clock_mhz")) {
        struct meter_record record = own->record;
        meter_name(record.name, SYSTEM_SCOPE, "clock_mhz");
        text_copy(record.note, sizeof record.note, "the command's own");
        figures_add(figures, &record, own->value);
    }
    struct base_clock base = base_clock_of(run->machine, &run->machine->cpus[0]);
    if (base.source)
        figures_add_own(figures, SYSTEM_SCOPE, "base_mhz", base.source, base.mhz);
}

static void explain(const struct run *run, struct run_report *report, const char *name,
                    bool asked_for)
{
    char reason[2 * ERROR_TEXT_SIZE];
    if (figures_find(&report->figures, name))
        return;
    sampler_explain(run->sampler, name, reason, sizeof reason);
    run_report_miss(report, name, reason, asked_for);
}

/* `prony info` would only say that its source works. */
static bool is_silent_sensor(const struct run *run, const char *name)
{
    return has_word("cmd.cpu_s system.energy_j system.temp_c", name) && span_find(&run->span, name);
}

static void explain_missing(const struct run *run, struct run_report *report)
{
    struct event_list named = {0};
    for (const char *const *text = run->options->events; text && *text; text++)
        event_list_add(&named, *text, run->machine);
    for (size_t i = 0; i < named.count; i++) {
        char name[METER_NAME_SIZE];
        meter_name(name, THE_COMMAND, named.events[i].name);
        explain(run, report, name, true);
    }
    event_list_free(&named);
    for (size_t i = 0; i < LENGTH(usual); i++)
        explain(run, report, usual[i], is_silent_sensor(run, usual[i]));

    const char *no_energy = run_report_why_missing(report, "system.energy_j");
    if (no_energy)
        run_report_miss(report, "cmd.energy_estimate_j", no_energy, false);
}

void summarise(const struct run *run, struct run_report *report)
{
    struct figures *figures = &report->figures;
    add_meters(run, report);
    figures_add_own(figures, THE_COMMAND, "wall_s", "clock", seconds_of(run->wall_ns));
    if (run->usage)
        add_usage(run->usage, figures);
    add_clocks(run, figures);
    add_energy_share(run, figures);
    add_modelled_energy(run, figures);
    figures_sort(figures);
    explain_missing(run, report);
}
