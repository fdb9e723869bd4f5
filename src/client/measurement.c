#include "client/measurement.h"

#include "base/array.h"
#include "base/text.h"
#include "client/gpu.h"
#include "client/slowdown.h"
#include "client/wall_time.h"
#include "machine/base_clock.h"
#include "machine/process_tree.h"

#define COMMAND_SCOPE SCOPE(CMD, 0)

/* The first and last frames are exact. The others only follow peaks and wraps, so they can be few.
 */
#define USUAL_INTERVAL (250 * MILLISECOND)

/* How far the task clock may run ahead of getrusage with no child lost. */
#define CLOCK_SLACK_SHARE 0.01
#define CLOCK_SLACK_S     0.01

static const char *const usual_meters[] = {
    "cmd.*",
    "cgroup.*",
    "gpu*",
    "package*.*_j",
    "package*.*_w",
    "package*.temp_c",
    "system.*_j",
    "system.*_w",
    "system.temp_c",
    "system.*throttles",
    SLOWDOWN_GLOBS,
    "system.busy_*",
    "system.steal_*",
    "system.*_stall_pct",
    "system.mem_contention_pct",
    "system.mem_bytes",
    "system.mem_read_bytes",
    "system.mem_write_bytes",
    NULL,
};

static void add_frames(void *argument)
{
    struct measurement *measurement = argument;
    pthread_mutex_lock(&measurement->lock);
    board_accumulator_update(&measurement->frames);
    pthread_mutex_unlock(&measurement->lock);
}

int measurement_open(struct measurement *measurement, const struct machine *machine,
                     const struct source_options *sources, int64_t interval_ns)
{
    *measurement = (struct measurement){.sources = *sources, .lock = PTHREAD_MUTEX_INITIALIZER};
    measurement->sources.globs = sources->globs ? sources->globs : usual_meters;
    measurement->sources.model_beside_sensors = true;
    measurement->sources.probe_subject = sources->tree != NULL;
    struct connection_options options = {
        .mode = OWN_SAMPLER,
        .interval_ns = interval_ns ? interval_ns : USUAL_INTERVAL,
        .sources = measurement->sources,
        .machine = machine,
        .after_frame = add_frames,
        .after_frame_argument = measurement,
    };
    int status = connection_open(&measurement->connection, &options);
    return status < 0 ? status
                      : board_accumulator_open(&measurement->frames, measurement->connection.board);
}

void measurement_close(struct measurement *measurement)
{
    connection_stop(&measurement->connection);
    board_accumulator_close(&measurement->frames);
    connection_close(&measurement->connection);
}

static double value_over_run(const struct meter_summary *summary)
{
    if (summary->count > 0 && is_peak(summary->record))
        return summary->max;
    return ends_with(summary->record->name, ".counted_pct") ? summary_latest(summary)
                                                            : summary_over_time(summary);
}

static void add_meters(const struct measurement *measurement, struct figures *figures)
{
    bool has_sensor = energy_kind_in_frames(&measurement->frames) != ENERGY_BY_MODEL;
    const struct prony_meter *meter;
    for (size_t i = 0; (meter = prony_board_meter(measurement->connection.board, i)); i++) {
        const char *name = meter->record.name;
        if (matches_globs(measurement->sources.globs, name) &&
            !(has_sensor && starts_with(name, "system.wall_")))
            figures_add(figures, &meter->record,
                        value_over_run(board_accumulator_find(&measurement->frames, name)));
    }
}

/* getrusage has only the processes that were waited for. The task clock has all of them, but it
 * stops before the kernel frees a process, and it runs on while the hypervisor steals the CPU. So
 * it is used only where it shows that some are missing. NAN otherwise. */
static double cpu_s_with_unwaited(const struct measurement *measurement, double waited_s,
                                  const struct figures *figures)
{
    double clock_s = seconds_of((int64_t)process_tree_clock_ns(measurement->sources.tree));
    double steal_s = fmin(fmax(figures_value(figures, "system.steal_s"), 0), waited_s);
    double slack_s = steal_s + fmax(CLOCK_SLACK_S, CLOCK_SLACK_SHARE * clock_s);
    bool lacks_children = process_tree_discards_children(measurement->sources.tree);
    return clock_s > waited_s + (lacks_children ? 0 : slack_s) ? clock_s : NAN;
}

/* These need no privilege, and are right where perf's would silently be 0. A count that the user
 * asked of perf by name is kept. */
static void add_usage(const struct measurement *measurement, const struct rusage *usage,
                      struct figures *figures)
{
    double user_s = timeval_seconds(usage->ru_utime), system_s = timeval_seconds(usage->ru_stime);
    const struct {
        const char *name;
        double value;
    } totals[] = {
        {"cmd.user_s", user_s},
        {"cmd.system_s", system_s},
        {"cmd.cpu_s", user_s + system_s},
        {"cmd.peak_rss_bytes", (double)usage->ru_maxrss * 1024},
        {"cmd.context_switches", (double)(usage->ru_nvcsw + usage->ru_nivcsw)},
        {"cmd.involuntary_switches", (double)usage->ru_nivcsw},
        {"cmd.page_faults", (double)(usage->ru_minflt + usage->ru_majflt)},
        {"cmd.major_faults", (double)usage->ru_majflt},
    };
    bool is_partial = figures_add_own(figures, COMMAND_SCOPE, "cpu_s", "perf",
                                      cpu_s_with_unwaited(measurement, user_s + system_s, figures));
    for (size_t i = 0; i < LENGTH(totals); i++) {
        if (figures_find(figures, totals[i].name))
            continue;
        struct figure *figure = figures_add_own(
            figures, COMMAND_SCOPE, meter_quantity(totals[i].name), "getrusage", totals[i].value);
        if (figure && is_partial)
            text_copy(figure->record.note, sizeof figure->record.note,
                      "only of the processes that were waited for");
    }
}

static void add_clocks(const struct machine *machine, struct figures *figures)
{
    const struct figure *own = figures_find(figures, "cmd.clock_mhz");
    if (own && !figures_find(figures, "system.clock_mhz")) {
        struct meter_record record = own->record;
        meter_name(record.name, SYSTEM_SCOPE, "clock_mhz");
        text_copy(record.note, sizeof record.note, "the command's own");
        figures_add(figures, &record, own->value);
    }
    struct base_clock base = base_clock_of(machine, &machine->cpus[0]);
    if (base.source)
        figures_add_own(figures, SYSTEM_SCOPE, "base_mhz", base.source, base.mhz);
}

static void add_estimate(struct figures *figures, const char *quantity, const char *source,
                         const char *note, struct estimate estimate)
{
    struct figure *figure =
        figures_add_own(figures, COMMAND_SCOPE, quantity, source, estimate.value);
    if (figure) {
        figure->record.quality = PRONY_ESTIMATED;
        text_copy(figure->record.note, sizeof figure->record.note, note);
        figure->low = estimate.low;
        figure->high = estimate.high;
    }
}

static void add_energy(const struct measurement *measurement, int64_t wall_ns,
                       struct figures *figures)
{
    const struct machine *machine = measurement->connection.machine;
    double cpu_s = figures_value(figures, "cmd.cpu_s"), joules = measured_energy_j(figures);
    if (isnan(joules)) {
        struct energy_model model = energy_model_for(machine, &measurement->sources.model);
        add_estimate(figures, "wall_energy_estimate_j", "energy-model", model.basis,
                     modelled_energy(&model, cpu_s));
        return;
    }
    double capacity_s = seconds_of(wall_ns) * (double)machine->cpu_count;
    double busy_s = fmin(fmax(figures_value(figures, "system.busy_s"), 0), capacity_s);
    add_estimate(figures, "energy_estimate_j", "cpu-share", "its share of the CPUs' busy time",
                 energy_share(joules, cpu_s, busy_s, capacity_s));
}

int measurement_figures(const struct measurement *measurement, int64_t wall_ns,
                        const struct rusage *usage, struct figures *figures)
{
    add_meters(measurement, figures);
    gpu_correct_power(&measurement->frames, figures);
    figures_add_own(figures, COMMAND_SCOPE, "wall_s", "clock", seconds_of(wall_ns));
    if (usage)
        add_usage(measurement, usage, figures);
    wall_time_add_figures(measurement->sources.tree, figures);
    add_clocks(measurement->connection.machine, figures);
    add_energy(measurement, wall_ns, figures);
    slowdown_add_figures(figures);
    figures_sort(figures);
    return figures->lacked_memory ? fail_no_memory() : 0;
}

struct explanation measurement_explain(const struct measurement *measurement, const char *name)
{
    bool has_sensor = energy_kind_in_frames(&measurement->frames) != ENERGY_BY_MODEL;
    if (has_sensor && strstr(name, ".wall_") && strstr(name, "_estimate_"))
        return (struct explanation){"a sensor measures energy here, so the model is not used"};
    if (strcmp(name, "cmd.energy_estimate_j") == 0)
        name = has_sensor ? "cmd.cpu_s" : energy_meters[ENERGY_OF_PACKAGES].energy;
    return connection_explain(&measurement->connection, name);
}
