#include "load_capture/trace.h"

#include "base/sysroot.h"
#include "base/text.h"
#include "client/connection.h"
#include "client/energy.h"
#include "load/event_counters.h"
#include "load/registry.h"
#include "machine/base_clock.h"
#include "machine/events.h"
#include "machine/process_tree.h"
#include "util/alloc.h"

#include <math.h>
#include <stdlib.h>

#define SAMPLE_INTERVAL (100 * MILLISECOND)
#define DRAIN_INTERVAL  (500 * MILLISECOND)

/* The fraction of the time between two calls that an active thread runs. A watchdog runs less. */
#define ACTIVE_FRACTION 0.03

/* The share of one CPU that the eviction probe may use. */
#define PROBE_BUDGET 0.004

static const char *const wanted[] = {
    "cmd.*",
    "system.clock_mhz",
    SENSOR_ENERGY_METERS,
    "system.mem_read_bytes",
    "system.mem_write_bytes",
    NULL,
};

struct live_capture {
    struct load_trace *trace;
    struct subject subject;
    struct perf_mapping mappings[BUILT_IN_EVENTS];
    const char *events[2 * BUILT_IN_EVENTS + 1];
    struct connection connection;
    struct prony_cursor **cursors; /* one for each of the trace's meters */
    size_t cursor_count;
    int64_t start_ns;
    struct worker_placement allowed;
    struct eviction_probe probe;
};

/* The same events that will count the replay. */
static void choose_events(struct live_capture *capture, const struct machine *machine)
{
    const char **next = capture->events;
    for (size_t i = 0; i < BUILT_IN_EVENTS; i++) {
        struct event event;
        struct perf_mapping *mapping = &capture->mappings[i];
        *mapping = perf_mapping_for(i, machine);
        if (event_parse(&event, mapping->plus, machine) == 0)
            *next++ = mapping->plus;
        if (event_parse(&event, mapping->minus, machine) == 0)
            *next++ = mapping->minus;
    }
}

static int open_inputs(struct live_capture *capture, const struct machine *machine)
{
    choose_events(capture, machine);
    struct connection_options options = {
        .mode = OWN_SAMPLER,
        .interval_ns = SAMPLE_INTERVAL,
        .sources = {wanted, capture->events, .follow_command = true},
        .machine = machine,
    };
    subject_set_sources(&capture->subject, &options.sources);
    int status = connection_open(&capture->connection, &options);

    const struct prony_meter *meter;
    for (size_t i = 0; status == 0 && (meter = prony_board_meter(capture->connection.board, i));
         i++) {
        if (!matches_globs(wanted, meter->record.name) || !is_input_meter(meter->record.name))
            continue;
        time_bins_add_meter(&capture->trace->bins, &meter->record);
        status = prony_cursor_open(meter, PUSH(capture->cursors, capture->cursor_count));
    }
    return status;
}

static void drain(struct live_capture *capture)
{
    struct load_trace *trace = capture->trace;
    struct prony_reading reading;
    for (size_t i = 0; i < capture->cursor_count; i++)
        while (prony_cursor_next(capture->cursors[i], &reading) > 0)
            time_bins_add_sample(&trace->bins, trace->bins.meters[i],
                                 seconds_of(reading.time_ns - capture->start_ns), reading.value);

    struct process_tree *tree = capture->subject.tree;
    size_t active = tree ? process_tree_count_busy_threads(tree, ACTIVE_FRACTION) : 0;
    trace->active_threads = active > trace->active_threads ? active : trace->active_threads;
}

static struct binned_meter *find_input(const struct time_bins *bins, const char *name)
{
    for (size_t i = 0; i < bins->count; i++)
        if (strcmp(bins->meters[i]->record.name, name) == 0)
            return bins->meters[i];
    return NULL;
}

/* Sampling misses a command's last moments, and the context switches of short-lived threads. The
 * rusage totals include both. */
static void add_rusage_totals(struct live_capture *capture, const struct rusage *usage)
{
    struct time_bins *bins = &capture->trace->bins;
    double end_s = fmax(bins->end_s, seconds_of(capture->subject.end_ns - capture->start_ns));
    const struct {
        const char *name;
        double total;
    } totals[] = {
        {"cmd.user_s", timeval_seconds(usage->ru_utime)},
        {"cmd.system_s", timeval_seconds(usage->ru_stime)},
        {"cmd.page_faults", (double)(usage->ru_minflt + usage->ru_majflt)},
    };
    for (size_t i = 0; i < LENGTH(totals); i++) {
        struct binned_meter *binned = find_input(bins, totals[i].name);
        if (binned)
            time_bins_add_sample(bins, binned, end_s, fmax(totals[i].total, binned->last));
    }

    struct binned_meter *switches = find_input(bins, "cmd.context_switches");
    if (switches) {
        double missed = (double)(usage->ru_nvcsw + usage->ru_nivcsw) - switches->last;
        time_bins_add_sample(bins, switches, end_s, switches->last);
        time_bins_spread(bins, switches->sums, 0, end_s, fmax(0, missed));
    }
}

static bool needs_probe(const struct live_capture *capture)
{
    const struct load_trace *trace = capture->trace;
    for (size_t i = 0; i < trace->bins.count; i++)
        if (strstr(trace->bins.meters[i]->record.name, "instructions"))
            return false;
    return trace->probe_mode != NEVER_PROBE && capture->subject.tree && sysroot_is_live();
}

static bool may_calibrate(const struct live_capture *capture)
{
    const struct subject_request *request = &capture->subject.request;
    return capture->trace->probe_mode == CALIBRATE_PROBE || !(request->pid || request->cgroup);
}

static int start_probe(struct live_capture *capture, const struct machine *machine)
{
    struct load_trace *trace = capture->trace;
    trace->core = core_speed_measure(machine);
    if (!may_calibrate(capture) && !probe_calibration_read(&trace->calibration, machine))
        return fail(-ENODATA, "the probe is not calibrated; --calibrate allows that, by loading "
                              "one CPU and the memory for two seconds after the recording");
    capture->probe =
        (struct eviction_probe){&capture->allowed, capture->subject.tree, PROBE_BUDGET};
    int status = worker_placement_open(&capture->allowed, machine);
    return status < 0 ? status : eviction_probe_start(&capture->probe, machine);
}

static int finish_probe(struct live_capture *capture, const struct machine *machine)
{
    struct load_trace *trace = capture->trace;
    struct probe_calibration *calibration = &trace->calibration;
    int status = 0;
    if (trace->probe_mode == CALIBRATE_PROBE)
        status = probe_calibration_measure(calibration, machine, &capture->allowed);
    if (status == 0)
        status = eviction_curve_check(&capture->probe.curve);
    if (status == 0 && trace->probe_mode == PROBE && may_calibrate(capture) &&
        !probe_calibration_read(calibration, machine))
        status = probe_calibration_measure(calibration, machine, &capture->allowed);
    if (status < 0)
        return status;

    struct prony_reading peak = {.value = NAN};
    const struct prony_meter *meter =
        prony_board_find(capture->connection.board, "cmd.peak_memory_bytes");
    trace->resident_bytes = meter && prony_meter_read(meter, &peak) == 0 ? peak.value : NAN;
    trace->evictions =
        eviction_curve_rates(&capture->probe.curve, calibration->l2_ns, calibration->l3_ns);
    trace->probed_cores = capture->probe.visited_cores;
    trace->is_probed = true;
    return 0;
}

/* A probe that fails costs only its estimates. */
static bool check_probe(struct load_trace *trace, int status)
{
    if (status < 0)
        text_copy(trace->probe_failure, sizeof trace->probe_failure, error_text());
    return status == 0;
}

static int follow_run(struct live_capture *capture, const struct machine *machine)
{
    struct subject *subject = &capture->subject;
    bool is_probing =
        needs_probe(capture) && check_probe(capture->trace, start_probe(capture, machine));
    int status = connection_start(&capture->connection);
    if (status < 0)
        return status;
    subject_start(subject);
    capture->start_ns = subject->start_ns;
    do
        drain(capture);
    while (!subject_wait(subject, monotonic_ns() + DRAIN_INTERVAL));
    connection_stop(&capture->connection);
    eviction_probe_stop(&capture->probe);
    drain(capture);

    capture->trace->ending = subject->ending;
    if (subject->ending.exec_error)
        return error_set_system(-subject->ending.exec_error, "cannot run %s",
                                *subject->request.argv);
    if (subject_usage(subject))
        add_rusage_totals(capture, subject_usage(subject));
    if (is_probing)
        check_probe(capture->trace, finish_probe(capture, machine));
    return 0;
}

int trace_live(struct load_trace *trace, const struct subject_request *request, json_t *warnings)
{
    struct machine machine;
    int status = machine_open(&machine);
    if (status < 0)
        return status;
    const char *name = machine_name(&machine);
    text_copy(trace->machine, sizeof trace->machine, name ? name : "");
    trace->cpu_count = machine.cpu_count;
    trace->base_mhz = base_clock_mhz(&machine, machine.cpus);

    struct live_capture capture = {trace};
    if ((status = subject_open(&capture.subject, request)) == 0 &&
        (status = open_inputs(&capture, &machine)) == 0 &&
        (status = follow_run(&capture, &machine)) == 0)
        subject_add_warnings(&capture.subject, &machine, warnings);

    eviction_probe_stop(&capture.probe);
    worker_placement_close(&capture.allowed);
    for (size_t i = 0; i < capture.cursor_count; i++)
        prony_cursor_close(capture.cursors[i]);
    free(capture.cursors);
    connection_close(&capture.connection);
    subject_close(&capture.subject);
    machine_close(&machine);
    return status;
}
