#include "profile/session.h"

#include "base/text.h"
#include "output/format.h"
#include "process/vigil.h"
#include "profile/dw_unwind.h"
#include "profile/meters.h"
#include "profile/near_probe.h"
#include "profile/perf_sampler.h"
#include "util/alloc.h"

#include <malloc.h>
#include <stdlib.h>

#define COLLECT_PERIOD (200 * MILLISECOND)
#define SAVE_PERIOD    (500 * MILLISECOND) /* or at the next collection after that */

struct profile_session {
    const struct profile_request *request;
    struct profile *profile;
    struct machine machine;
    struct child *child; /* or else the vigil */
    struct vigil vigil;
    struct meters meters;
    struct perf_sampler *perf;
    struct process_maps processes;
    uint64_t lost_by_kernel;
    int64_t start_ns;
};

static void take_record(const struct perf_record *record, void *context)
{
    struct profile_session *session = context;
    struct profile *profile = session->profile;
    if (record->kind == RECORD_SAMPLE) {
        bool truncated;
        uint32_t node = unwind_sample(&session->processes, record, &truncated);
        attribution_add_sample(&profile->attribution, record->time_ns, node);
        profile->samples++;
        profile->truncated += truncated;
    } else if (record->kind == RECORD_LOSS) {
        session->lost_by_kernel += record->lost;
    } else if (record->kind == RECORD_THROTTLE) {
        profile->throttled = true;
    } else {
        process_maps_update(&session->processes, record);
    }
}

static void collect(struct profile_session *session, int64_t until_ns)
{
    struct profile *profile = session->profile;
    perf_sampler_collect(session->perf, until_ns, take_record, session);
    meters_attribute(&session->meters, &profile->attribution,
                     profile->finished ? INT64_MAX : until_ns);
    profile->lost = session->lost_by_kernel + perf_sampler_dropped(session->perf);
    profile->wall_ns = until_ns - session->start_ns;
}

/* Returns true when profiling should end. */
static bool wait_until(struct profile_session *session, int64_t time_ns)
{
    if (session->child)
        return child_wait(session->child, time_ns);
    int64_t duration_ns = session->request->duration_ns;
    bool is_last = duration_ns && time_ns - session->start_ns >= duration_ns;
    return vigil_wait(&session->vigil, is_last ? session->start_ns + duration_ns : time_ns) ||
           is_last;
}

static void follow_program(struct profile_session *session)
{
    const struct profile_request *request = session->request;
    int64_t saved_ns = session->start_ns = monotonic_ns();
    if (session->child)
        child_release(session->child);

    /* The first collection comes soon, to read the libraries while the program runs. */
    for (int64_t pause_ns = COLLECT_PERIOD / 10; !wait_until(session, monotonic_ns() + pause_ns);) {
        int64_t now_ns = monotonic_ns();
        collect(session, now_ns);
        pause_ns = COLLECT_PERIOD;
        if (request->path && now_ns - saved_ns >= SAVE_PERIOD) {
            /* An error here is ignored: the final save reports it if it persists. */
            profile_save(request->path, request->format, session->profile);
            saved_ns = now_ns;
        }
    }
    int64_t end_ns = monotonic_ns();
    sampler_stop(session->meters.sampler); /* which may wait seconds for a daemon */
    session->profile->finished = true;
    session->profile->exit_code = session->child ? session->child->exit_code : 0;
    collect(session, end_ns);
}

static int open_perf_sampler(struct profile_session *session, pid_t pid)
{
    struct thread_id *threads = must(calloc(MAX_TREE_THREADS, sizeof *threads));
    threads[0] = (struct thread_id){pid, pid};
    ssize_t count = session->child ? 1 : process_tree_threads(pid, threads, MAX_TREE_THREADS);
    struct perf_sampler_options options = {
        .machine = &session->machine,
        .threads = threads,
        .thread_count = (size_t)count,
        .from_exec = session->child != NULL,
        .period_ns = session->request->period_ns,
        .stack_size = session->request->stack_size,
        .report_cpu = near_probe_set_cpu,
    };
    int status = count == 0  ? fail(-ESRCH, "there is no process %d", pid)
                 : count < 0 ? fail(-E2BIG, "process %d has over %d threads", pid, MAX_TREE_THREADS)
                             : perf_sampler_open(&options, &session->perf);

    /* Read /proc after opening the events, so that no mapping is missed in between. */
    for (ssize_t i = 0; status == 0 && i < count; i++)
        process_maps_get(&session->processes, threads[i].process)->threads++;
    free(threads);
    return status;
}

static int open_meters(struct profile_session *session, pid_t pid)
{
    const struct profile_request *request = session->request;
    struct profile *profile = session->profile;

    /* A frame with no sample in it counts as one in which the program did not run. */
    int64_t shortest_ns = 4 * request->period_ns;
    struct sampler_options options = {
        .interval_ns = request->interval_ns > shortest_ns ? request->interval_ns : shortest_ns,
        .sources = {.subject = session->child ? SUBJECT_COMMAND : SUBJECT_PROCESS,
                    .pid = pid,
                    .watts = request->watts},
    };
    int status = meters_open(&session->meters, &session->machine, options, profile);
    if (status == 0 && request->weight == WEIGHT_CONTENTION && *profile->probe_error)
        return fail(-ENOTSUP, "cannot weigh by contention: %s", profile->probe_error);
    return status;
}

static int sample_program(struct profile_session *session, pid_t pid)
{
    struct profile *profile = session->profile;
    int status = machine_open(&session->machine);
    if (status < 0)
        return status;
    const char *name = machine_name(&session->machine);
    text_copy(profile->machine, sizeof profile->machine, name ? name : "unknown processor");
    profile->attribution.cpu_count = session->machine.cpu_count;

    /* Keeps libdw from blocking on debuginfod downloads. The command has already been forked, so it
     * keeps the variable. */
    unsetenv("DEBUGINFOD_URLS");

    if ((status = open_meters(session, pid)) == 0 &&
        (status = open_perf_sampler(session, pid)) == 0 &&
        (status = sampler_start(session->meters.sampler)) == 0) {
        profile->includes_kernel = perf_sampler_includes_kernel(session->perf);
        follow_program(session);
    }
    perf_sampler_close(session->perf);
    meters_close(&session->meters);
    process_maps_free(&session->processes);
    machine_close(&session->machine);
    return status;
}

int profile_run(const struct profile_request *request, struct profile *profile, struct child *child)
{
    *profile = (struct profile){
        .subject = request->argv ? shell_words(request->argv)
                                 : text_new("process %d and its descendants", request->pid),
        .is_command = request->argv != NULL,
        .weight = request->weight,
        .baseline = request->baseline,
        .unix_ns = clock_ns(CLOCK_REALTIME),
        .attribution = {.calls = &profile->calls, .period_s = seconds_of(request->period_ns)},
    };
    struct profile_session session = {
        .request = request,
        .profile = profile,
        .child = request->argv ? child : NULL,
        .processes.objects.calls = &profile->calls,
    };
    int status = objects_load_library();
    if (status < 0 || (status = request->argv ? child_prepare(child, request->argv, false)
                                              : vigil_open(&session.vigil, request->pid)) < 0)
        return status;

#ifdef M_TRIM_THRESHOLD
    /* Otherwise malloc returns the stack copies' memory after each collection, and faults it in
     * again. */
    mallopt(M_TRIM_THRESHOLD, 64 << 20);
#endif
    status = sample_program(&session, request->argv ? child->pid : request->pid);
    if (!request->argv)
        vigil_close(&session.vigil);
    else if (status < 0)
        child_abandon(child);
    return status;
}
