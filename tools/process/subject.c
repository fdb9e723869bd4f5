#include "process/subject.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/futex.h"
#include "machine/cgroup.h"
#include "machine/perf_access.h"
#include "machine/process_tree.h"
#include "output/format.h"
#include "output/json.h"
#include "util/alloc.h"

#include <sys/syscall.h>

#define FIRST_INSPECTION (3 * MILLISECOND)

/* Of a run: a longer time without the task clock is worth a warning. */
#define NOTABLE_BLIND_SHARE 0.02

/* For a kernel with no pidfd. */
#define POLL_PERIOD (50 * MILLISECOND)

static bool is_command(const struct subject *subject)
{
    return subject->request.argv && !subject->request.pid && !subject->request.cgroup;
}

char *subject_describe(const struct subject_request *request)
{
    if (request->pid)
        return text_new("process %d", (int)request->pid);
    if (request->cgroup)
        return text_new("cgroup %s", request->cgroup);
    return request->argv ? shell_words(request->argv) : NULL;
}

static bool has_gone(pid_t pid)
{
    return kill(pid, 0) < 0 && errno == ESRCH;
}

static int open_cgroup(struct subject *subject)
{
    struct cgroup group;
    int status = cgroup_by_path(subject->request.cgroup, "cpuacct", &group);
    if (status < 0 || !sysroot_is_live())
        return status;
    status = process_tree_open_cgroup(group.directory, &subject->tree);
    return status < 0 ? status : process_tree_attach(subject->tree);
}

static int open_tree(struct subject *subject)
{
    const struct subject_request *request = &subject->request;
    if (request->cgroup)
        return open_cgroup(subject);
    if (!request->argv && !request->pid)
        return 0;
    pid_t root = request->pid ? request->pid : subject->supervisor.pid;
    int status = process_tree_open(root, is_command(subject), &subject->tree);
    if (status < 0 || (is_command(subject) && request->attach_late))
        return status;
    return process_tree_attach(subject->tree);
}

int subject_open(struct subject *subject, const struct subject_request *request)
{
    *subject = (struct subject){.request = *request, .stops.fd = -1, .process_fd = -1};
    if (request->pid && !request->argv)
        subject->process_fd = (int)syscall(SYS_pidfd_open, request->pid, 0);
    int status = request->argv
                     ? supervisor_open(&subject->supervisor, request->argv, request->streams)
                     : signal_queue_open(&subject->stops, stop_signals());
    return status < 0 ? status : open_tree(subject);
}

void subject_close(struct subject *subject)
{
    if (subject->supervisor.pid > 0) {
        if (subject->start_ns)
            subject_wait(subject, NO_DEADLINE);
        supervisor_close(&subject->supervisor);
    }
    process_tree_close(subject->tree);
    file_close(&subject->process_fd);
    signal_queue_close(&subject->stops);
}

void subject_set_sources(const struct subject *subject, struct source_options *sources)
{
    sources->subject = subject->request.cgroup ? SUBJECT_CGROUP
                       : is_command(subject)   ? SUBJECT_COMMAND
                       : subject->request.pid  ? SUBJECT_PROCESS
                                               : SUBJECT_NONE;
    sources->cgroup = subject->request.cgroup;
    sources->pid = is_command(subject) ? subject->supervisor.pid : subject->request.pid;
    sources->tree = subject->tree;
}

void subject_start(struct subject *subject)
{
    subject->start_ns = monotonic_ns();
    subject->inspect_ns = is_command(subject) ? subject->start_ns + FIRST_INSPECTION : NO_DEADLINE;
    if (subject->request.argv)
        supervisor_start(&subject->supervisor);
}

/* Without the task clock, we can only look for signs of lost children, at doubling intervals. */
static void inspect_tree(struct subject *subject)
{
    struct process_tree *tree = subject->tree;
    if (process_tree_clock_status(tree) == CLOCK_NOT_STARTED) {
        process_tree_attach(tree);
        if (process_tree_activity(tree).saw_ignored_sigchld)
            subject->blind_ns = monotonic_ns() - subject->start_ns;
    } else if (process_tree_clock_status(tree) < 0) {
        process_tree_scan(tree);
    }
    bool is_settled = process_tree_clock_status(tree) == 0 || process_tree_discards_children(tree);
    subject->inspect_ns = is_settled ? NO_DEADLINE : 2 * monotonic_ns() - subject->start_ns;
}

static bool wait_for_command(struct subject *subject, int64_t deadline_ns)
{
    struct supervisor *supervisor = &subject->supervisor;
    while (subject->inspect_ns < deadline_ns && !supervisor_wait(supervisor, subject->inspect_ns))
        inspect_tree(subject);
    if (!supervisor_wait(supervisor, deadline_ns))
        return false;

    const struct command_result *result = supervisor->result;
    subject->start_ns = result->start_ns ? result->start_ns : subject->start_ns;
    subject->end_ns = result->end_ns;
    if (is_command(subject))
        process_tree_end_command(subject->tree, &result->times);
    subject->ending = (struct run_ending){result->exit_code, result->signal, result->exec_error,
                                          supervisor->interruption};
    return true;
}

static bool wait_for_signal_or_exit(struct subject *subject, int64_t deadline_ns)
{
    bool must_poll = subject->request.pid && subject->process_fd < 0;
    do {
        int64_t poll_ns = monotonic_ns() + POLL_PERIOD;
        if (signal_queue_poll(&subject->stops, subject->process_fd,
                              must_poll && poll_ns < deadline_ns ? poll_ns : deadline_ns) ||
            (must_poll && has_gone(subject->request.pid))) {
            subject->ending.interruption = signal_queue_wait(&subject->stops, 0);
            return true;
        }
    } while (monotonic_ns() < deadline_ns);
    return false;
}

bool subject_wait(struct subject *subject, int64_t deadline_ns)
{
    if (subject->end_ns)
        return true;
    if (subject->request.argv)
        return wait_for_command(subject, deadline_ns);

    int64_t duration_ns = subject->request.duration_ns;
    bool is_last = duration_ns && deadline_ns - subject->start_ns >= duration_ns;
    if (wait_for_signal_or_exit(subject, is_last ? subject->start_ns + duration_ns : deadline_ns) ||
        is_last)
        subject->end_ns = monotonic_ns();
    return subject->end_ns != 0;
}

const struct rusage *subject_usage(const struct subject *subject)
{
    return is_command(subject) && subject->end_ns ? &subject->supervisor.result->usage : NULL;
}

char *subject_leftovers_warning(const struct subject *subject)
{
    if (!subject_usage(subject) || !subject->supervisor.result->left_processes)
        return NULL;
    return text_new("the command left processes running; the work that they did after it ended is "
                    "not counted");
}

char *subject_accounting_warning(const struct subject *subject, const struct machine *machine)
{
    if (!subject->tree)
        return NULL;
    int status = process_tree_clock_status(subject->tree);
    bool discards = process_tree_discards_children(subject->tree);
    if (status == 0 && discards && process_tree_activity(subject->tree).saw_set_id)
        return text_new(
            "CPU time may be incomplete, since perf's task clock stops at a set-ID program, and "
            "only it sees the children that nobody waits for (run Prony as that program's user)");
    if (status == 0 &&
        subject->blind_ns > NOTABLE_BLIND_SHARE * (double)(subject->end_ns - subject->start_ns))
        return text_new("CPU time may be incomplete, since children that nobody waited for are not "
                        "counted if they ended in the first %s (with -r 2 or more, they are)",
                        format_value(seconds_of(subject->blind_ns), "s").text);
    if (status == 0 || status == CLOCK_NOT_STARTED || (is_command(subject) && !discards))
        return NULL;
    struct diagnosis diagnosis = perf_explain(status, false, machine);
    return text_new(
        "CPU time may be incomplete, since only perf's task clock sees all the children "
        "that %s, and %s (%s)",
        is_command(subject) ? "nobody waits for" : "detach or that nobody waits for",
        diagnosis.reason, diagnosis.remedy);
}

void subject_add_warnings(const struct subject *subject, const struct machine *machine,
                          json_t *warnings)
{
    char *texts[] = {subject_leftovers_warning(subject),
                     subject_accounting_warning(subject, machine)};
    for (size_t i = 0; i < LENGTH(texts); i++)
        if (texts[i])
            json_append_text(warnings, texts[i]);
}
