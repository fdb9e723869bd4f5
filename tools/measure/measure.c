#include "measure/measure.h"

#include "base/array.h"
#include "base/file.h"
#include "base/futex.h"
#include "base/text.h"
#include "machine/events.h"
#include "measure/competition.h"
#include "measure/disturbances.h"
#include "measure/process_poller.h"
#include "measure/regions.h"
#include "measure/run_mean.h"
#include "measure/set_id.h"
#include "util/alloc.h"

#include <stdlib.h>
#include <sys/param.h>

#define OBSERVE_PERIOD (1500 * MILLISECOND)

/* One subject of a run. The first decides when the run ends, and alone samples the machine. */
struct run_part {
    struct subject subject;
    struct measurement measurement;
    struct process_poller poller;
};

static const char *const subject_meters[] = {"cmd.*", "cgroup.*", NULL};

/* A report that lacks one of these says why. */
static const char *const expected_meters[] = {
    "cmd.cpu_s",
    "cmd.peak_rss_bytes",
    "cmd.context_switches",
    "cmd.page_faults",
    "cmd.instructions",
    "cmd.cycles",
    "cmd.cache_misses",
    "cmd.branch_misses",
    "cmd.flops",
    "system.clock_mhz",
    "system.temp_c",
    "system.energy_j",
    "system.power_w",
    "system.mem_latency_ns",
    "system.mem_contention_pct",
    "cmd.energy_estimate_j",
};

static void explain(const struct measurement *measurement, struct run_report *report,
                    const char *name, bool asked_for)
{
    if (!figures_find(&report->figures, name))
        run_report_miss(report, name, measurement_explain(measurement, name).text, asked_for);
}

/* `prony info` would only say that its source works. */
static bool is_silent_sensor(const struct measurement *measurement, const char *name)
{
    return has_word("cmd.cpu_s system.energy_j system.temp_c", name) &&
           board_accumulator_find(&measurement->frames, name);
}

static void explain_missing(const struct run_part *first, const struct run_part *part,
                            struct run_report *report)
{
    const struct measurement *measurement = &part->measurement;
    struct event_list named = {0};
    for (const char *const *text = measurement->sources.events; text && *text; text++)
        event_list_add(&named, *text, measurement->connection.machine);
    for (size_t i = 0; i < named.count; i++) {
        char name[METER_NAME_SIZE];
        meter_name(name, SCOPE(CMD, 0), named.events[i].name);
        explain(measurement, report, name, true);
    }
    event_list_free(&named);

    for (size_t i = 0; i < LENGTH(expected_meters); i++) {
        const char *name = expected_meters[i];
        measurement = starts_with(name, "cmd.") ? &part->measurement : &first->measurement;
        explain(measurement, report, name, is_silent_sensor(measurement, name));
    }
}

static void explain_unsampled(struct run_report *report)
{
    static const char too_short[] = "too few samples of its threads' states fell in a wait";
    static const char hidden[] = "/proc/PID/io is closed for other users' processes (run as root)";
    run_report_miss(report, "cmd.run_queue_s",
                    "its threads ended before their schedstat could be read, or the kernel lacks "
                    "CONFIG_SCHED_INFO",
                    false);
    run_report_miss(report, "cmd.io_wait_s", too_short, false);
    run_report_miss(report, "cmd.sleep_s", too_short, false);
    run_report_miss(report, "cmd.read_bytes", hidden, false);
    run_report_miss(report, "cmd.write_bytes", hidden, false);
    run_report_miss(report, "cmd.peak_memory_bytes", "no sample found a running process", false);
}

static void observe(struct measurement *measurement, const struct run_request *request)
{
    if (!request->observe)
        return;
    pthread_mutex_lock(&measurement->lock);
    request->observe(&measurement->frames, request->context);
    pthread_mutex_unlock(&measurement->lock);
}

/* Gives the time of the next poll. */
static int64_t poll_if_due(struct run_part *parts, size_t count)
{
    int64_t due_ns = NO_DEADLINE;
    for (struct run_part *part = parts; part < parts + count; part++) {
        if (monotonic_ns() >= part->poller.due_ns)
            process_poller_poll(&part->poller);
        due_ns = MIN(due_ns, part->poller.due_ns);
    }
    return due_ns;
}

static void wait_for_end(struct run_part *parts, size_t count, const struct run_request *request)
{
    int64_t observe_ns = request->observe ? monotonic_ns() + OBSERVE_PERIOD : NO_DEADLINE;
    int64_t poll_ns = parts->poller.due_ns;
    while (!subject_wait(&parts->subject, MIN(observe_ns, poll_ns))) {
        poll_ns = poll_if_due(parts, count);
        if (monotonic_ns() >= observe_ns) {
            observe(&parts->measurement, request);
            observe_ns = monotonic_ns() + OBSERVE_PERIOD;
        }
    }
}

/* For any other subject, the sources supply these. */
static void add_command_totals(const struct subject *subject, bool was_polled,
                               struct figures *figures)
{
    enum { BLOCK_SIZE = 512 };
    const struct rusage *usage = subject_usage(subject);
    if (!usage)
        return;
    struct scope scope = SCOPE(CMD, 0);
    figures_add_own(figures, scope, "read_bytes", "getrusage",
                    (double)usage->ru_inblock * BLOCK_SIZE);
    figures_add_own(figures, scope, "write_bytes", "getrusage",
                    (double)usage->ru_oublock * BLOCK_SIZE);
    if (was_polled) {
        struct tree_activity activity = process_tree_activity(subject->tree);
        double largest =
            fmax(figures_value(figures, "cmd.peak_rss_bytes"), (double)activity.peak_process_bytes);
        figures_add_own(figures, scope, "peak_process_rss_bytes", "getrusage", largest);
        struct figure *total = figures_add_own(figures, scope, "peak_memory_bytes", "proc-pid",
                                               fmax((double)activity.peak_bytes, largest));
        if (total)
            text_copy(total->record.note, sizeof total->record.note, "sampled");
    }
    figures_sort(figures);
}

static void copy_machine_figures(const struct figures *from, struct figures *to)
{
    for (const struct figure *figure = from->items; figure < from->items + from->count; figure++) {
        struct figure *copy = matches_globs(subject_meters, figure->record.name)
                                  ? NULL
                                  : figures_add(to, &figure->record, figure->value);
        if (copy)
            *copy = *figure;
    }
}

static int make_report(const struct run_part *first, struct run_part *part,
                       const struct run_request *request, struct run_report *report)
{
    const struct subject *subject = &part->subject;
    if (request->subject.argv)
        report->ending = first->subject.ending;
    int status = measurement_figures(&part->measurement, subject->end_ns - subject->start_ns,
                                     subject_usage(subject), &report->figures);
    if (status < 0)
        return status;
    add_command_totals(subject, request->poll_processes, &report->figures);
    drop_counts_cut_by_set_id(subject, report);
    explain_missing(first, part, report);
    if (request->poll_processes)
        explain_unsampled(report);
    find_disturbances(&first->measurement, subject, !request->skip_neighbour_probe, report);
    name_competitors(&part->poller, report);
    return 0;
}

/* The first part may wait for a daemon's frames as it stops, so it stops last. */
static int run(struct run_part *parts, size_t count, const struct run_request *request,
               struct run_report *reports)
{
    int status = 0;
    for (size_t i = 0; status == 0 && i < count; i++)
        status = connection_start(&parts[i].measurement.connection);
    if (status < 0)
        return status;
    for (size_t i = 0; i < count; i++)
        parts[i].poller =
            process_poller_start(request->poll_processes ? parts[i].subject.tree : NULL);
    subject_start(&parts->subject);
    wait_for_end(parts, count, request);
    for (size_t i = count; i-- > 0;)
        connection_stop(&parts[i].measurement.connection);
    observe(&parts->measurement, request);

    for (size_t i = 0; status == 0 && i < count; i++) {
        parts[i].subject.start_ns = parts->subject.start_ns;
        parts[i].subject.end_ns = parts->subject.end_ns;
        if (i > 0)
            copy_machine_figures(&reports->figures, &reports[i].figures);
        status = make_report(parts, &parts[i], request, &reports[i]);
    }
    return status;
}

static int open_part(const struct machine *machine, const struct run_request *request, size_t index,
                     struct run_part *part)
{
    struct subject_request subject = request->subject;
    struct source_options sources = request->sources;
    if (index > 0) {
        subject = (struct subject_request){.cgroup = request->other_cgroups[index - 1]};
        sources.globs = subject_meters;
    }
    int status = subject_open(&part->subject, &subject);
    if (status < 0)
        return status;
    subject_set_sources(&part->subject, &sources);
    return measurement_open(&part->measurement, machine, &sources, request->interval_ns);
}

int measure(const struct machine *machine, const struct run_request *request,
            struct run_report *reports)
{
    size_t count = 1 + request->other_count, opened = 0;
    for (size_t i = 0; i < count; i++)
        reports[i] = (struct run_report){.runs = 1};
    struct run_part *parts = must(calloc(count, sizeof *parts));
    int status = 0;
    for (; status == 0 && opened < count; opened++)
        status = open_part(machine, request, opened, &parts[opened]);
    if (status == 0)
        status = run(parts, count, request, reports);

    /* In reverse, since each subject restores the signal mask that it found. */
    while (opened-- > 0) {
        process_poller_free(&parts[opened].poller);
        measurement_close(&parts[opened].measurement);
        subject_close(&parts[opened].subject);
    }
    free(parts);
    return status;
}

static int add_runs(const struct machine *machine, const struct run_request *request, size_t runs,
                    struct run_mean *means)
{
    const struct run_report *so_far = &means->report;
    struct run_report *reports = must(calloc(1 + request->other_count, sizeof *reports));
    int status;
    do {
        status = measure(machine, request, reports);
        for (size_t i = 0; i <= request->other_count; i++) {
            if (status == 0)
                run_mean_add(&means[i], &reports[i]);
            run_report_free(&reports[i]);
        }
    } while (status == 0 && so_far->runs < runs && so_far->ending.exit_code == 0 &&
             !recorded_stop_signal());
    free(reports);
    return status;
}

int measure_repeatedly(const struct run_request *request, size_t runs, struct run_report *reports)
{
    struct machine machine;
    int status = machine_open(&machine);
    if (status < 0)
        return status;

    struct run_mean *means = must(calloc(1 + request->other_count, sizeof *means));
    int sink = request->subject.argv ? regions_listen() : -1;
    if (request->subject.argv)
        defer_stop_signals();
    status = add_runs(&machine, request, runs, means);
    for (size_t i = 0; i <= request->other_count; i++) {
        reports[i] = run_mean_finish(&means[i]);
        if (status < 0)
            run_report_free(&reports[i]);
    }
    if (status == 0)
        regions_collect(sink, reports);
    free(means);
    restore_stop_signals();
    file_close(&sink);
    machine_close(&machine);
    return status;
}
