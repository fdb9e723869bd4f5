#include "measure/measure.h"

#include "base/file.h"
#include "machine/cgroup.h"
#include "measure/disturbances.h"
#include "measure/regions.h"
#include "measure/run_mean.h"
#include "measure/summary.h"
#include "process/child.h"
#include "process/vigil.h"

/* The edges are exact; these samples only follow the peaks and the wraps, so they can be few. */
#define RUN_INTERVAL (250 * MILLISECOND)
#define DRAIN_EVERY  (1500 * MILLISECOND)

static const char *const wanted[] = {
    "cmd.*",
    "cgroup.*",
    "package*.*_j",
    "package*.*_w",
    "package*.temp_c",
    "system.*_j",
    "system.*_w",
    "system.temp_c",
    "system.*throttles",
    "system.clock_mhz",
    "system.busy_*",
    "system.steal_*",
    "system.cpu_stall_pct",
    "system.memory_stall_pct",
    "system.mem_latency_ns",
    "system.mem_contention_pct",
    "system.mem_bytes",
    "system.mem_read_bytes",
    "system.mem_write_bytes",
    NULL,
};

static struct sampler_options options_for(const struct run_request *request, pid_t child)
{
    struct source_options sources = request->sources;
    sources.globs = sources.globs ? sources.globs : wanted;
    if (sources.cgroup) {
        sources.subject = SUBJECT_CGROUP;
    } else if (sources.pid) {
        sources.subject = SUBJECT_PROCESS;
    } else {
        sources.subject = SUBJECT_COMMAND;
        sources.pid = child;
    }
    return (struct sampler_options){.interval_ns =
                                        request->interval_ns ? request->interval_ns : RUN_INTERVAL,
                                    .sources = sources};
}

static int check_subject(const struct source_options *subject)
{
    struct cgroup group;
    if (subject->pid && kill(subject->pid, 0) < 0 && errno == ESRCH)
        return fail(-ESRCH, "there is no process %d", subject->pid);
    return subject->cgroup ? cgroup_by_path(subject->cgroup, "cpuacct", &group) : 0;
}

static void drain(struct run *run, const struct run_request *request)
{
    span_drain(&run->span);
    if (request->observe)
        request->observe(&run->span, request->context);
}

static void follow_child(struct run *run, const struct run_request *request, struct child *child)
{
    child_release(child);
    while (!child_wait(child, monotonic_ns() + DRAIN_EVERY))
        drain(run, request);
    run->wall_ns = child->end_ns - child->start_ns;
}

static void keep_vigil(struct run *run, const struct run_request *request, struct vigil *vigil)
{
    int64_t start_ns = monotonic_ns();
    int64_t end_ns = request->duration_ns ? start_ns + request->duration_ns : INT64_MAX;
    for (int64_t next_ns = start_ns; next_ns < end_ns; drain(run, request)) {
        next_ns = end_ns - next_ns > DRAIN_EVERY ? next_ns + DRAIN_EVERY : end_ns;
        if (vigil_wait(vigil, next_ns))
            break;
    }
    run->wall_ns = monotonic_ns() - start_ns;
}

static int sample_run(struct run *run, const struct run_request *request, struct child *child)
{
    struct vigil vigil;
    int status = child ? 0 : vigil_open(&vigil, request->sources.pid);
    if (status < 0)
        return status;
    if ((status = sampler_start(run->sampler)) == 0) {
        if (child)
            follow_child(run, request, child);
        else
            keep_vigil(run, request, &vigil);
    }
    sampler_stop(run->sampler);
    drain(run, request);
    if (!child)
        vigil_close(&vigil);
    return status;
}

int measure(const struct machine *machine, const struct run_request *request,
            struct run_report *report)
{
    struct child prepared, *child = request->argv ? &prepared : NULL;
    int status = check_subject(&request->sources);
    if (status < 0 ||
        (child && (status = child_prepare(child, request->argv, request->silent)) < 0))
        return status;

    struct sampler_options options = options_for(request, child ? child->pid : 0);
    struct run run = {.machine = machine, .options = &options.sources, .brief = request->brief};
    if ((status = sampler_open(machine, &options, &run.sampler)) == 0 &&
        (status = span_open(&run.span, sampler_board(run.sampler))) == 0)
        status = sample_run(&run, request, child);

    *report = (struct run_report){.runs = 1};
    if (status == 0 && child) {
        run.usage = options.sources.subject == SUBJECT_COMMAND ? &child->usage : NULL;
        report->exit_code = child->exit_code;
        report->signal = child->signal;
        report->interruption = child->interruption;
        report->exec_error = child->exec_error;
    }
    if (status == 0) {
        summarise(&run, report);
        find_disturbances(&run, report);
    } else if (child) {
        child_abandon(child);
    }
    span_close(&run.span);
    sampler_close(run.sampler);
    return status;
}

static int add_runs(const struct machine *machine, const struct run_request *request, size_t runs,
                    struct run_mean *mean)
{
    const struct run_report *so_far = &mean->report;
    int status;
    do {
        struct run_report run = {0};
        if ((status = measure(machine, request, &run)) == 0)
            run_mean_add(mean, &run);
        run_report_free(&run);
    } while (status == 0 && so_far->runs < runs && so_far->exit_code == 0 && !stop_noted());
    return status;
}

int measure_repeatedly(const struct run_request *request, size_t runs, struct run_report *report)
{
    struct machine machine;
    int status = machine_open(&machine);
    if (status < 0)
        return status;

    struct run_mean mean = {0};
    int sink = request->argv ? regions_listen() : -1;
    if (request->argv)
        stops_catch();
    status = add_runs(&machine, request, runs, &mean);
    *report = run_mean_finish(&mean);
    if (status == 0)
        regions_collect(sink, report);
    else
        run_report_free(report);
    stops_release();
    file_close(&sink);
    machine_close(&machine);
    return status;
}
