#include "profile/session.h"

#include "base/text.h"
#include "machine/process_tree.h"
#include "output/format.h"
#include "profile/meters.h"
#include "profile/near_probe.h"
#include "profile/perf_sampler.h"
#include "profile/process_maps.h"
#include "util/alloc.h"

#include <malloc.h>
#include <stdlib.h>

#define COLLECT_PERIOD (200 * MILLISECOND)
#define SAVE_PERIOD    (500 * MILLISECOND) /* or at the next collection after that */

struct profile_session {
    const struct profile_request *request;
    struct profile *profile;
    struct machine machine;
    struct subject subject;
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
    uint64_t dropped = perf_sampler_collect(session->perf, until_ns, take_record, session);
    meters_attribute(&session->meters, profile, until_ns);
    profile->lost = session->lost_by_kernel + dropped;
    profile->wall_ns = until_ns - session->start_ns;
}

static void follow_program(struct profile_session *session)
{
    const struct profile_request *request = session->request;
    subject_start(&session->subject);
    int64_t saved_ns = session->start_ns = session->subject.start_ns;

    /* The first collection comes soon, to read the libraries while the program runs. */
    for (int64_t pause_ns = COLLECT_PERIOD / 10;
         !subject_wait(&session->subject, monotonic_ns() + pause_ns);) {
        int64_t now_ns = monotonic_ns();
        collect(session, now_ns);
        pause_ns = COLLECT_PERIOD;
        if (request->path && now_ns - saved_ns >= SAVE_PERIOD) {
            /* An error here is ignored: the final save reports it if it persists. */
            struct output output;
            if (output_open(&output, request->path, NULL) == 0)
                profile_write(&output, request->format, session->profile);
            saved_ns = now_ns;
        }
    }
    int64_t end_ns = monotonic_ns();
    connection_stop(&session->meters.connection); /* which may wait seconds for a daemon */
    session->profile->finished = true;
    session->profile->ending = session->subject.ending;
    session->profile->subject_warnings = must(json_array());
    subject_add_warnings(&session->subject, &session->machine, session->profile->subject_warnings);
    collect(session, end_ns);
}

static int open_perf_sampler(struct profile_session *session)
{
    struct thread_id *threads = NULL, id;
    size_t count = 0;
    int status = process_tree_scan(session->subject.tree);
    while (process_tree_thread(session->subject.tree, count, &id))
        *PUSH(threads, count) = id;

    struct perf_sampler_options options = {
        .machine = &session->machine,
        .threads = threads,
        .thread_count = count,
        .from_exec = session->request->subject.argv != NULL,
        .period_ns = session->request->period_ns,
        .stack_size = session->request->stack_size,
        .report_cpu = near_probe_set_cpu,
    };
    if (status == 0)
        status = count ? perf_sampler_open(&options, &session->perf)
                       : fail(-ESRCH, "the process has ended");

    /* Read /proc after opening the events, so that no mapping is missed in between. */
    for (size_t i = 0; status == 0 && !options.from_exec && i < count; i++)
        process_maps_get(&session->processes, threads[i].process)->threads++;
    free(threads);
    return status;
}

static int open_meters(struct profile_session *session)
{
    const struct profile_request *request = session->request;
    struct profile *profile = session->profile;

    /* A frame with no sample in it counts as one in which the program did not run. */
    int64_t shortest_ns = 4 * request->period_ns;
    struct connection_options options = {
        .interval_ns = request->interval_ns > shortest_ns ? request->interval_ns : shortest_ns,
        .sources.watts = request->watts,
        .machine = &session->machine,
    };
    subject_set_sources(&session->subject, &options.sources);
    int status = meters_open(&session->meters, options, profile);
    if (status == 0 && request->weight == WEIGHT_CONTENTION && *profile->probe_error)
        return fail(-ENOTSUP, "cannot weigh by contention: %s", profile->probe_error);
    return status;
}

static int sample_program(struct profile_session *session)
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

    if ((status = open_meters(session)) == 0 && (status = open_perf_sampler(session)) == 0 &&
        (status = connection_start(&session->meters.connection)) == 0) {
        profile->includes_kernel = perf_sampler_includes_kernel(session->perf);
        follow_program(session);
    }
    perf_sampler_close(session->perf);
    meters_close(&session->meters);
    process_maps_free(&session->processes);
    machine_close(&session->machine);
    return status;
}

int profile_run(const struct profile_request *request, struct profile *profile)
{
    *profile = (struct profile){
        .subject = request->subject.argv
                       ? shell_words(request->subject.argv)
                       : text_new("process %d and its descendants", request->subject.pid),
        .is_command = request->subject.argv != NULL,
        .weight = request->weight,
        .baseline = request->baseline,
        .unix_ns = clock_ns(CLOCK_REALTIME),
        .attribution = {.calls = &profile->calls, .period_s = seconds_of(request->period_ns)},
    };
    struct profile_session session = {
        .request = request,
        .profile = profile,
        .processes.objects.calls = &profile->calls,
    };
    int status = object_cache_load_library();
    if (status < 0)
        return status;
#ifdef M_TRIM_THRESHOLD
    /* Otherwise malloc returns the stack copies' memory after each collection, and faults it in
     * again. */
    mallopt(M_TRIM_THRESHOLD, 64 << 20);
#endif
    if ((status = subject_open(&session.subject, &request->subject)) == 0)
        status = sample_program(&session);
    subject_close(&session.subject);
    return status;
}
