/* The probes must run on the CPU that runs the subject, wherever their own thread starts. */
#include "support/check.h"

#include "machine/cpu_list.h"
#include "machine/running_threads.h"
#include "sampler/probe_scheduler.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static struct machine machine;

struct visit_log {
    size_t cpu;
    bool found;
    int64_t busy_ns; /* on that CPU */
};

static void log_visit(void *state, const struct probe_visit *visit)
{
    struct visit_log *log = state;
    assert_int_equal(sched_getcpu(), machine.cpus[visit->cpu].id);
    log->found |= visit->cpu == log->cpu && !visit->subject_is_absent;
}

static void log_account(void *state, size_t cpu, int64_t busy_ns, int64_t now_ns)
{
    struct visit_log *log = state;
    (void)now_ns;
    log->busy_ns += cpu == log->cpu ? busy_ns : 0;
}

static void *stay_idle(void *argument)
{
    pause();
    return argument;
}

/* The process that spins is a grandchild, whose parent only waits. */
static pid_t start_subject(unsigned cpu, int idle_threads)
{
    pid_t child = fork();
    if (child != 0)
        return child;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    pin_thread(cpu);
    if (fork() == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        for (int64_t end_ns = monotonic_ns() + 30 * SECOND; monotonic_ns() < end_ns;)
            continue;
        _exit(0);
    }
    for (pthread_t thread; idle_threads-- > 0;)
        pthread_create(&thread, NULL, stay_idle, NULL);
    wait(NULL);
    _exit(0);
}

static void follow_to(size_t cpu, int idle_threads)
{
    static const struct probe probe = {.visit = log_visit, .account = log_account};
    struct source_options options = {
        .subject = SUBJECT_PROCESS,
        .pid = start_subject(machine.cpus[cpu].id, idle_threads),
        .probe_subject = true,
    };
    pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    struct visit_log log = {cpu};
    struct probe_scheduler *scheduler;
    assert_int_equal(probe_scheduler_open(&machine, &options, &lock, &scheduler), 0);
    assert_int_equal(probe_scheduler_add(scheduler, &probe, &log), 0);
    probe_scheduler_before_frame(scheduler, EDGE_FIRST);

    int64_t end_ns = monotonic_ns() + 20 * SECOND;
    while (!(log.found && log.busy_ns > 50 * MILLISECOND) && monotonic_ns() < end_ns) {
        sleep_until(probe_scheduler_due(scheduler));
        probe_scheduler_visit(scheduler);
    }
    probe_scheduler_close(scheduler);
    kill(options.pid, SIGKILL);
    waitpid(options.pid, NULL, 0);
    assert_true(log.found && log.busy_ns > 50 * MILLISECOND);
}

static void follow_to_a_few_cpus(int idle_threads)
{
    for (size_t cpu = 0, tried = 0; cpu < machine.cpu_count && tried < 3; cpu++) {
        if (machine.cpus[cpu].allowed) {
            follow_to(cpu, idle_threads);
            tried++;
        }
    }
}

static void it_follows_a_descendant(void **state)
{
    follow_to_a_few_cpus(0);
}

static void a_large_tree_is_found_among_the_busy_cpus(void **state)
{
    follow_to_a_few_cpus(MAX_SCANNED_THREADS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_follows_a_descendant),
        cmocka_unit_test(a_large_tree_is_found_among_the_busy_cpus),
    };
    int failures = machine_open(&machine) < 0 ? 1 : cmocka_run_group_tests(tests, NULL, NULL);
    machine_close(&machine);
    return failures;
}
