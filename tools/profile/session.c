#include "profile/session.h"

#include "base/cpu_budget.h"
#include "base/text.h"
#include "machine/cgroup.h"
#include "machine/process_tree.h"
#include "output/format.h"
#include "profile/meters.h"
#include "profile/perf_sampler.h"
#include "profile/weighing.h"
#include "util/alloc.h"

#include <malloc.h>
#include <stdlib.h>
#include <sys/param.h>

#define COLLECT_PERIOD (200 * MILLISECOND)
#define SAVE_PERIOD    (500 * MILLISECOND) /* or at the next collection after that */

/* Of a CPU. A profile of the machine is saved less often as it grows, to keep within this. */
#define MACHINE_SAVE_SHARE 0.001

struct profile_session {
    const struct profile_request *request;
    struct profile *profile;
    struct machine machine;
    struct subject subject;
    struct meters meters;
    struct perf_sampler *perf;
    struct stack_recorder recorder;
    uint64_t lost_by_kernel;
    int64_t start_ns, save_due_ns;
};

static void take_record(const struct perf_record *record, void *context)
{
    struct profile_session *session = context;
    struct profile *profile = session->profile;
    if (record->kind == RECORD_SAMPLE) {
        if (record->time_ns < session->start_ns) /* before the totals began */
            return;
        attribution_add_sample(&profile->attribution, record->time_ns,
                               stack_recorder_add_sample(&session->recorder, record));
        profile->samples++;
    } else if (record->kind == RECORD_LOSS) {
        session->lost_by_kernel += record->lost;
    } else if (record->kind == RECORD_THROTTLE) {
        profile->throttled = true;
    } else {
        process_table_update(&session->recorder.processes, record);
    }
}

static void collect(struct profile_session *session, int64_t until_ns)
{
    struct profile *profile = session->profile;
    jit_code_begin_round(&session->recorder.jit);
    uint64_t dropped = perf_sampler_collect(session->perf, until_ns, take_record, session);
    process_table_expire(&session->recorder.processes, until_ns - SECOND);
    meters_attribute(&session->meters, profile, until_ns);
    profile->lost = session->lost_by_kernel + dropped;
    profile->wall_ns = until_ns - session->start_ns;
}

/* An error here is ignored: the final save reports it if it persists. */
static void save(struct profile_session *session, int64_t now_ns)
{
    const struct profile_request *request = session->request;
    int64_t before_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    struct output output;
    profile_weigh(session->profile, &session->recorder);
    if (output_open(&output, request->path, NULL) == 0)
        profile_write(&output, request->format, session->profile);
    if (request->whole_machine)
        cpu_budget_charge(&session->save_due_ns, now_ns,
                          clock_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns, MACHINE_SAVE_SHARE, 0);
    session->save_due_ns = MAX(session->save_due_ns, now_ns + SAVE_PERIOD);
}

static void follow_program(struct profile_session *session)
{
    subject_start(&session->subject);
    session->start_ns = session->subject.start_ns;
    session->save_due_ns = session->start_ns + SAVE_PERIOD;

    /* The first collection comes soon, to read the libraries while the program runs. */
    for (int64_t pause_ns = COLLECT_PERIOD / 10;
         !subject_wait(&session->subject, monotonic_ns() + pause_ns); pause_ns = COLLECT_PERIOD) {
        int64_t now_ns = monotonic_ns();
        collect(session, now_ns);
        if (session->request->path && now_ns >= session->save_due_ns)
            save(session, now_ns);
    }
}

static int finish(struct profile_session *session)
{
    struct profile *profile = session->profile;
    int64_t end_ns = monotonic_ns();
    connection_stop(&session->meters.measurement.connection); /* may wait seconds for a daemon */
    profile->finished = true;
    profile->ending = session->subject.ending;
    profile->subject_warnings = must(json_array());
    if (profile->follows_tree)
        subject_add_warnings(&session->subject, &session->machine, profile->subject_warnings);
    collect(session, end_ns);
    jit_code_finish(&session->recorder.jit);

    int status = meters_read_totals(
        &session->meters, profile, profile->follows_tree ? subject_usage(&session->subject) : NULL);
    profile_weigh(profile, &session->recorder);
    return status;
}

static int sample_threads(struct profile_session *session, struct perf_sampler_options options)
{
    struct thread_id *threads = NULL, id;
    int status = process_tree_scan(session->subject.tree);
    while (process_tree_thread(session->subject.tree, options.thread_count, &id))
        *PUSH(threads, options.thread_count) = id;
    options.threads = threads;
    options.from_exec = session->request->subject.argv != NULL;
    if (status == 0)
        status = threads ? perf_sampler_open(&options, &session->perf)
                         : fail(-ESRCH, "the process has ended");

    /* Read /proc after opening the events, so that no mapping is missed in between. */
    for (size_t i = 0; status == 0 && !options.from_exec && i < options.thread_count; i++)
        process_table_get(&session->recorder.processes, threads[i].process, threads[i].thread);
    free(threads);
    return status;
}

static int open_perf_sampler(struct profile_session *session)
{
    const struct profile_request *request = session->request;
    struct perf_sampler_options options = {
        .machine = &session->machine,
        .period_ns = request->period_ns,
        .stack_size = request->stack_size,
    };
    if (session->profile->follows_tree)
        return sample_threads(session, options);

    struct cgroup group;
    if (request->subject.cgroup) {
        if (cgroup_by_path(request->subject.cgroup, "perf_event", &group) < 0)
            return fail(-ENOENT,
                        "cannot sample the cgroup %s: it is not in the hierarchy that has "
                        "the perf_event controller",
                        request->subject.cgroup);
        options.cgroup = group.directory;
    }
    return perf_sampler_open(&options, &session->perf);
}

static int open_meters(struct profile_session *session)
{
    const struct profile_request *request = session->request;
    struct profile *profile = session->profile;
    struct source_options sources = {.model = request->model};
    if (!request->whole_machine)
        subject_set_sources(&session->subject, &sources);

    /* A frame with no sample in it counts as one in which the program did not run. */
    int64_t interval_ns = MAX(request->interval_ns, 4 * request->period_ns);
    int status = meters_open(&session->meters, &session->machine, sources, interval_ns, profile);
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

    if ((status = open_meters(session)) == 0 && (status = open_perf_sampler(session)) == 0 &&
        (status = connection_start(&session->meters.measurement.connection)) == 0) {
        profile->includes_kernel = perf_sampler_includes_kernel(session->perf);
        follow_program(session);
        status = finish(session);
    }
    perf_sampler_close(session->perf);
    meters_close(&session->meters);
    machine_close(&session->machine);
    return status;
}

static char *describe_subject(const struct profile_request *request)
{
    if (request->whole_machine)
        return text_new("the whole machine");
    if (request->subject.cgroup)
        return text_new("cgroup %s", request->subject.cgroup);
    return request->subject.argv ? shell_words(request->subject.argv)
                                 : text_new("process %d and its descendants", request->subject.pid);
}

int profile_run(const struct profile_request *request, struct profile *profile)
{
    *profile = (struct profile){
        .subject = describe_subject(request),
        .is_command = request->subject.argv != NULL,
        .follows_tree = !request->whole_machine && !request->subject.cgroup,
        .splits_threads = request->splits_threads,
        .copies_most_stack = request->stack_size == UINT16_MAX,
        .weight = request->weight,
        .baseline = request->baseline,
        .unix_ns = clock_ns(CLOCK_REALTIME),
        .attribution.period_s = seconds_of(request->period_ns),
    };
    struct profile_session session = {.request = request, .profile = profile};
    int status = object_cache_load_library();
    if (status < 0)
        return status;
#ifdef M_TRIM_THRESHOLD
    /* Otherwise malloc returns the stack copies' memory after each collection, and faults it in
     * again. */
    mallopt(M_TRIM_THRESHOLD, 64 << 20);
#endif
    stack_recorder_open(&session.recorder, request->splits_threads, request->symbols_only);
    if ((status = subject_open(&session.subject, &request->subject)) == 0)
        status = sample_program(&session);
    subject_close(&session.subject);
    stack_recorder_close(&session.recorder);
    return status;
}
