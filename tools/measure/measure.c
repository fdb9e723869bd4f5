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

#define OBSERVE_PERIOD (1500 * MILLISECOND)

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

static void explain_missing(const struct measurement *measurement, struct run_report *report)
{
    struct event_list named = {0};
    for (const char *const *text = measurement->sources.events; text && *text; text++)
        event_list_add(&named, *text, measurement->connection.machine);
    for (size_t i = 0; i < named.count; i++) {
        char name[METER_NAME_SIZE];
        meter_name(name, SCOPE(CMD, 0), named.events[i].name);
        explain(measurement, report, name, true);
    }
    event_list_free(&named);

    for (size_t i = 0; i < LENGTH(expected_meters); i++)
        explain(measurement, report, expected_meters[i],
                is_silent_sensor(measurement, expected_meters[i]));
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

static void wait_for_end(struct measurement *measurement, struct subject *subject,
                         const struct run_request *request, struct process_poller *poller)
{
    int64_t observe_ns = request->observe ? monotonic_ns() + OBSERVE_PERIOD : NO_DEADLINE;
    while (!subject_wait(subject, observe_ns < poller->due_ns ? observe_ns : poller->due_ns)) {
        int64_t now_ns = monotonic_ns();
        if (now_ns >= poller->due_ns)
            process_poller_poll(poller);
        if (now_ns >= observe_ns) {
            observe(measurement, request);
            observe_ns = now_ns + OBSERVE_PERIOD;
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

static int make_report(const struct measurement *measurement, const struct subject *subject,
                       const struct run_request *request, struct run_report *report)
{
    if (request->subject.argv)
        report->ending = subject->ending;
    int status = measurement_figures(measurement, subject->end_ns - subject->start_ns,
                                     subject_usage(subject), &report->figures);
    if (status < 0)
        return status;
    add_command_totals(subject, request->poll_processes, &report->figures);
    drop_counts_cut_by_set_id(subject, report);
    explain_missing(measurement, report);
    if (request->poll_processes)
        explain_unsampled(report);
    find_disturbances(measurement, subject, !request->skip_neighbour_probe, report);
    return 0;
}

static int run(struct measurement *measurement, struct subject *subject,
               const struct run_request *request, struct run_report *report)
{
    int status = connection_start(&measurement->connection);
    if (status < 0)
        return status;
    struct process_poller poller =
        process_poller_start(request->poll_processes ? subject->tree : NULL);
    subject_start(subject);
    wait_for_end(measurement, subject, request, &poller);
    connection_stop(&measurement->connection);
    observe(measurement, request);

    if ((status = make_report(measurement, subject, request, report)) == 0)
        name_competitors(&poller, report);
    process_poller_free(&poller);
    return status;
}

int measure(const struct machine *machine, const struct run_request *request,
            struct run_report *report)
{
    *report = (struct run_report){.runs = 1};
    struct subject subject;
    int status = subject_open(&subject, &request->subject);
    if (status == 0) {
        struct measurement measurement;
        struct source_options sources = request->sources;
        subject_set_sources(&subject, &sources);
        if ((status = measurement_open(&measurement, machine, &sources, request->interval_ns)) == 0)
            status = run(&measurement, &subject, request, report);
        measurement_close(&measurement);
    }
    subject_close(&subject);
    return status;
}

static int add_runs(const struct machine *machine, const struct run_request *request, size_t runs,
                    struct run_mean *mean)
{
    const struct run_report *so_far = &mean->report;
    int status;
    do {
        struct run_report report;
        if ((status = measure(machine, request, &report)) == 0)
            run_mean_add(mean, &report);
        run_report_free(&report);
    } while (status == 0 && so_far->runs < runs && so_far->ending.exit_code == 0 &&
             !recorded_stop_signal());
    return status;
}

int measure_repeatedly(const struct run_request *request, size_t runs, struct run_report *report)
{
    struct machine machine;
    int status = machine_open(&machine);
    if (status < 0)
        return status;

    struct run_mean mean = {0};
    int sink = request->subject.argv ? regions_listen() : -1;
    if (request->subject.argv)
        defer_stop_signals();
    status = add_runs(&machine, request, runs, &mean);
    *report = run_mean_finish(&mean);
    if (status == 0)
        regions_collect(sink, report);
    else
        run_report_free(report);
    restore_stop_signals();
    file_close(&sink);
    machine_close(&machine);
    return status;
}
