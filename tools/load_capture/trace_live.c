#include "load_capture/profile_builder.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/number.h"
#include "base/text.h"
#include "board/cursor.h"
#include "board/meter.h"
#include "load/event_counters.h"
#include "load/registry.h"
#include "machine/base_clock.h"
#include "machine/events.h"
#include "machine/process_tree.h"
#include "output/json.h"
#include "process/child.h"
#include "process/vigil.h"
#include "sampler/sampler.h"
#include "util/alloc.h"

#include <math.h>
#include <stdlib.h>

#define SAMPLE_INTERVAL (100 * MILLISECOND)
#define DRAIN_INTERVAL  (500 * MILLISECOND)

/* The fraction of the time between two calls that an active thread runs. A watchdog runs less. */
#define ACTIVE_FRACTION 0.03

static const char *const wanted[] = {
    "cmd.*",
    "system.clock_mhz",
    "system.*energy_j",
    "system.mem_read_bytes",
    "system.mem_write_bytes",
    NULL,
};

struct thread_activity {
    json_t *run_times; /* nanoseconds, by thread */
    int64_t time_ns;
};

struct meter_cursor {
    struct prony_cursor *cursor;
    struct binned_meter *binned;
};

struct live_capture {
    struct load_trace *trace;
    pid_t pid;
    struct perf_mapping mappings[BUILT_IN_EVENTS];
    const char *events[2 * BUILT_IN_EVENTS + 1];
    struct sampler *sampler;
    struct meter_cursor *inputs;
    size_t input_count;
    struct thread_activity activity;
    int64_t start_ns;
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
    struct sampler_options options = {
        .interval_ns = SAMPLE_INTERVAL,
        .sources = {wanted, capture->events, SUBJECT_PROCESS, capture->pid},
    };
    int status = sampler_open(machine, &options, &capture->sampler);
    const struct prony_meter *meter;
    for (size_t i = 0; !status && (meter = prony_board_meter(sampler_board(capture->sampler), i));
         i++) {
        if (!matches_globs(wanted, meter->record.name) || !is_input_meter(meter->record.name))
            continue;
        struct meter_cursor *input = PUSH(capture->inputs, capture->input_count);
        input->binned = time_bins_add_meter(&capture->trace->bins, &meter->record);
        status = prony_cursor_open(meter, &input->cursor);
    }
    return status;
}

/* Counts the threads of a process tree that have been active since the last call. */
static size_t count_active_threads(struct thread_activity *activity, pid_t root)
{
    struct thread_id *threads = must(calloc(MAX_TREE_THREADS, sizeof *threads));
    ssize_t count = process_tree_threads(root, threads, MAX_TREE_THREADS);
    json_t *run_times = must(json_object());
    int64_t now_ns = monotonic_ns();
    double min_ns = ACTIVE_FRACTION * (double)(now_ns - activity->time_ns);

    /* A new thread may have replaced one that exited, so it is not counted yet. */
    size_t active = 0;
    for (ssize_t i = 0; i < count; i++) {
        char path[64], text[128];
        uint64_t ns;
        text_format(path, sizeof path, "/proc/%d/task/%d/schedstat", threads[i].process,
                    threads[i].thread);
        if (path_read_text(path, text, sizeof text) < 0 || !scan_u64(&(const char *){text}, &ns))
            continue;
        const json_t *before = json_object_get(activity->run_times, path);
        active += before && (double)ns - json_number_value(before) >= min_ns;
        json_object_set_new(run_times, path, json_real((double)ns));
    }
    free(threads);
    json_decref(activity->run_times);
    *activity = (struct thread_activity){run_times, now_ns};
    return active;
}

static void drain(struct live_capture *capture)
{
    struct load_trace *trace = capture->trace;
    struct prony_reading reading;
    for (const struct meter_cursor *input = capture->inputs;
         input < capture->inputs + capture->input_count; input++)
        while (prony_cursor_next(input->cursor, &reading) > 0)
            time_bins_add_sample(&trace->bins, input->binned,
                                 seconds_of(reading.time_ns - capture->start_ns), reading.value);

    size_t active = count_active_threads(&capture->activity, capture->pid);
    trace->active_threads = active > trace->active_threads ? active : trace->active_threads;
}

static struct binned_meter *find_input(const struct live_capture *capture, const char *name)
{
    for (size_t i = 0; i < capture->input_count; i++)
        if (strcmp(capture->inputs[i].binned->record.name, name) == 0)
            return capture->inputs[i].binned;
    return NULL;
}

/* Sampling misses a command's last moments, and the context switches of short-lived threads. The
 * rusage totals include both. */
static void add_rusage_totals(struct live_capture *capture, const struct child *child)
{
    const struct rusage *usage = &child->usage;
    struct time_bins *bins = &capture->trace->bins;
    double end_s = fmax(bins->end_s, seconds_of(child->end_ns - capture->start_ns));
    const struct {
        const char *name;
        double total;
    } totals[] = {
        {"cmd.user_s", (double)usage->ru_utime.tv_sec + (double)usage->ru_utime.tv_usec / 1e6},
        {"cmd.system_s", (double)usage->ru_stime.tv_sec + (double)usage->ru_stime.tv_usec / 1e6},
        {"cmd.page_faults", (double)(usage->ru_minflt + usage->ru_majflt)},
    };
    for (size_t i = 0; i < LENGTH(totals); i++) {
        struct binned_meter *binned = find_input(capture, totals[i].name);
        if (binned)
            time_bins_add_sample(bins, binned, end_s, fmax(totals[i].total, binned->last));
    }

    struct binned_meter *switches = find_input(capture, "cmd.context_switches");
    if (switches) {
        double missed = (double)(usage->ru_nvcsw + usage->ru_nivcsw) - switches->last;
        time_bins_add_sample(bins, switches, end_s, switches->last);
        time_bins_spread(bins, switches, 0, end_s, fmax(0, missed));
    }
}

static int follow_run(struct live_capture *capture, const struct trace_request *request,
                      struct child *child)
{
    struct vigil vigil;
    int status = child ? 0 : vigil_open(&vigil, request->pid);
    if (status < 0)
        return status;
    if ((status = sampler_start(capture->sampler)) == 0) {
        int64_t next_ns = capture->start_ns = monotonic_ns();
        int64_t end_ns = request->duration_ns ? next_ns + request->duration_ns : INT64_MAX;
        if (child)
            child_release(child);
        do {
            drain(capture);
            next_ns = end_ns - next_ns > DRAIN_INTERVAL ? next_ns + DRAIN_INTERVAL : end_ns;
        } while (!(child ? child_wait(child, next_ns) : vigil_wait(&vigil, next_ns)) &&
                 next_ns < end_ns);
        sampler_stop(capture->sampler);
        drain(capture);
    }
    if (!child) {
        capture->trace->interruption = vigil.signal;
        vigil_close(&vigil);
    }
    return status;
}

static int capture_run(struct load_trace *trace, const struct trace_request *request,
                       const struct machine *machine)
{
    struct child prepared, *child = request->argv ? &prepared : NULL;
    int status = child ? child_prepare(child, request->argv, false) : 0;
    if (status < 0)
        return status;

    struct live_capture capture = {trace, request->pid || !child ? request->pid : child->pid};
    if ((status = open_inputs(&capture, machine)) == 0)
        status = follow_run(&capture, request, child);
    if (child && status < 0) {
        child_abandon(child);
    } else if (child) {
        trace->exit_code = child->exit_code;
        trace->signal = child->signal;
        if (child->exec_error)
            status = error_set_system(-child->exec_error, "cannot run %s", request->argv[0]);
        else if (!request->pid)
            add_rusage_totals(&capture, child);
    }

    for (size_t i = 0; i < capture.input_count; i++)
        prony_cursor_close(capture.inputs[i].cursor);
    free(capture.inputs);
    json_decref(capture.activity.run_times);
    sampler_close(capture.sampler);
    return status;
}

int trace_live(struct load_trace *trace, const struct trace_request *request)
{
    struct machine machine;
    if (request->pid && kill(request->pid, 0) < 0 && errno == ESRCH)
        return fail(-ESRCH, "there is no process %d", request->pid);
    int status = machine_open(&machine);
    if (status < 0)
        return status;

    const char *name = machine_name(&machine);
    text_copy(trace->machine, sizeof trace->machine, name ? name : "");
    trace->cpu_count = machine.cpu_count;
    trace->base_mhz = base_clock_mhz(&machine, machine.cpus);
    status = capture_run(trace, request, &machine);
    machine_close(&machine);
    return status;
}
