#include "process/supervisor.h"

#include "base/array.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "base/futex.h"
#include "process/file_limit.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/wait.h>

/* A message is one byte. A signal's number asks the supervisor to send that signal to the command,
 * or tells Prony that the supervisor has received it. SYNC is echoed after all such reports. */
enum { SYNC = 0, START = NSIG, NO_MESSAGE = -1 };

/* A service manager signals a group of processes one by one. */
#define GROUP_SIGNAL_SPREAD (5 * MILLISECOND)

static sigset_t forwarded_signals(void)
{
    static const int signals[] = {SIGHUP,  SIGINT,  SIGQUIT,  SIGTERM, SIGUSR1,
                                  SIGUSR2, SIGALRM, SIGWINCH, SIGPWR};
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < LENGTH(signals); i++)
        sigaddset(&set, signals[i]);
    for (int number = SIGRTMIN; number <= SIGRTMAX; number++)
        sigaddset(&set, number);
    return set;
}

static void send_message(int socket, int message)
{
    send(socket, &(uint8_t){(uint8_t)message}, 1, MSG_NOSIGNAL);
}

static int receive_message(int socket, int flags)
{
    uint8_t message;
    return TEMP_FAILURE_RETRY(recv(socket, &message, 1, flags)) == 1 ? message : NO_MESSAGE;
}

static bool peer_has_exited(int socket)
{
    ssize_t size = recv(socket, &(uint8_t){0}, 1, MSG_PEEK | MSG_DONTWAIT);
    return size == 0 || (size < 0 && errno == ECONNRESET);
}

/* In the supervisor. Prony may have had threads, so all of this is async-signal-safe. ---------- */

struct inherited_state {
    sigset_t mask;
    bool ignores_children;
};

/* Otherwise `pkill prony` would reach both of our processes, and pass for a signal to the group. */
static void rename_process(void)
{
    prctl(PR_SET_NAME, "subreaper");
    strncpy(program_invocation_name, "subreaper", strlen(program_invocation_name));
}

_Noreturn static void execute(char *const *argv, const struct inherited_state *state,
                              struct command_result *result)
{
    if (state->ignores_children)
        signal(SIGCHLD, SIG_IGN);
    sigprocmask(SIG_SETMASK, &state->mask, NULL);
    execvp(argv[0], argv);
    result->exec_error = errno;
    _exit(errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE);
}

/* With fork, the command would be charged for copying and freeing our address space. posix_spawn
 * cannot ignore SIGCHLD, or run a script that has no #! line. */
static void spawn(char *const *argv, const struct inherited_state *state,
                  struct command_result *result)
{
    result->start_ns = monotonic_ns();
    pid_t pid = vfork(); /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */
    if (pid == 0)
        execute(argv, state, result); /* NOLINT(clang-analyzer-unix.Vfork) */
    if ((result->pid = pid) < 0) {
        result->exec_error = errno;
        result->exit_code = EXIT_CANNOT_EXECUTE;
        result->end_ns = monotonic_ns();
    }
}

static void add_usage(struct rusage *sum, const struct rusage *part)
{
    timeradd(&sum->ru_utime, &part->ru_utime, &sum->ru_utime);
    timeradd(&sum->ru_stime, &part->ru_stime, &sum->ru_stime);
    sum->ru_maxrss = part->ru_maxrss > sum->ru_maxrss ? part->ru_maxrss : sum->ru_maxrss;
    sum->ru_minflt += part->ru_minflt;
    sum->ru_majflt += part->ru_majflt;
    sum->ru_inblock += part->ru_inblock;
    sum->ru_oublock += part->ru_oublock;
    sum->ru_nvcsw += part->ru_nvcsw;
    sum->ru_nivcsw += part->ru_nivcsw;
}

static void record_ending(struct command_result *result, int status, int64_t end_ns)
{
    result->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    result->exit_code = result->signal ? EXIT_SIGNAL_BASE + result->signal : WEXITSTATUS(status);
    result->end_ns = end_ns;
}

/* Gives a child that has ended, but leaves it a zombie; 0 if none has, and -1 with no children. */
static pid_t find_zombie(void)
{
    siginfo_t child = {0};
    return waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) < 0 ? -1 : child.si_pid;
}

static void reap_children(struct command_result *result)
{
    pid_t pid;
    while ((pid = find_zombie()) > 0) {
        int64_t end_ns = monotonic_ns();
        if (pid == result->pid)
            pid_schedstat_read(pid, &result->times);

        struct rusage usage;
        int status;
        if (wait4(pid, &status, 0, &usage) < 0)
            break;
        add_usage(&result->usage, &usage);
        if (pid == result->pid)
            record_ending(result, status, end_ns);
    }
    result->left_processes = pid == 0;
}

/* A signal from around the command's start may have missed it. Sending that one twice is better
 * than losing it. */
static void relay_signals(int socket, struct signal_queue *signals, struct command_result *result,
                          bool has_just_started)
{
    for (int number; (number = signal_queue_wait(signals, 0));) {
        if (number == SIGCHLD) {
            reap_children(result);
            continue;
        }
        if (has_just_started && !result->end_ns)
            kill(result->pid, number);
        send_message(socket, number);
    }
}

static void serve_requests(int socket, struct signal_queue *signals, struct command_result *result)
{
    while (!result->end_ns && !peer_has_exited(socket)) {
        signal_queue_poll(signals, socket, NO_DEADLINE);
        int request = receive_message(socket, MSG_DONTWAIT);
        if (request > SYNC)
            kill(result->pid, request);
        relay_signals(socket, signals, result, false);
        if (request == SYNC)
            send_message(socket, SYNC);
    }
}

_Noreturn static void supervise(int socket, char *const *argv, const int *streams,
                                const struct inherited_state *state, struct command_result *result)
{
    restore_stop_signals(); /* our handler would swallow a signal that is meant for the command */
    prctl(PR_SET_CHILD_SUBREAPER, 1UL);
    rename_process();
    for (int fd = STDIN_FILENO; streams && fd <= STDERR_FILENO; fd++)
        dup2(streams[fd], fd);

    struct signal_queue signals;
    sigset_t awaited = forwarded_signals();
    sigaddset(&awaited, SIGCHLD);
    int status = signal_queue_open(&signals, awaited);
    restore_file_limit();
    if (status == 0 && receive_message(socket, 0) == START) {
        spawn(argv, state, result);
        relay_signals(socket, &signals, result, true);
        serve_requests(socket, &signals, result);
    }
    _exit(EXIT_CANNOT_EXECUTE); /* seen only if the command's own ending was not */
}

/* In Prony ------------------------------------------------------------------------------------ */

static int fork_supervisor(struct supervisor *supervisor, char *const *argv, const int *streams)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return negative_errno();

    /* With SIGCHLD ignored, the kernel would discard every exit status. */
    static struct inherited_state state;
    state.ignores_children |= signal(SIGCHLD, SIG_DFL) == SIG_IGN;
    state.mask = supervisor->signals.old_mask;
    if ((supervisor->pid = fork()) == 0) {
        close(ends[0]);
        close(supervisor->signals.fd);
        supervise(ends[1], argv, streams, &state, supervisor->result);
    }
    int status = supervisor->pid < 0 ? negative_errno() : 0;
    close(ends[1]);
    supervisor->socket = ends[0];
    return status;
}

int supervisor_open(struct supervisor *supervisor, char *const *argv, const int *streams)
{
    *supervisor = (struct supervisor){.socket = -1};
    int status = signal_queue_open(&supervisor->signals, forwarded_signals());
    if (status < 0)
        return status;

    supervisor->result = mmap(NULL, sizeof *supervisor->result, PROT_READ | PROT_WRITE,
                              MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    status =
        supervisor->result == MAP_FAILED ? -ENOMEM : fork_supervisor(supervisor, argv, streams);
    if (status < 0) {
        supervisor_close(supervisor);
        return as_failure(error_set_system(status, "cannot start %s", argv[0]));
    }
    if (recorded_stop_signal())
        raise(recorded_stop_signal()); /* it is blocked now, and will be forwarded */
    return 0;
}

void supervisor_start(struct supervisor *supervisor)
{
    send_message(supervisor->socket, START);
}

static bool count_own_signals(struct supervisor *supervisor, unsigned *counts)
{
    bool any = false;
    for (int number; (number = signal_queue_wait(&supervisor->signals, 0)); any = true)
        counts[number]++;
    return any;
}

/* A signal that both we and the supervisor received was sent to the process group, as the
 * terminal's are, so the command has it already. */
static void forward_signals(struct supervisor *supervisor)
{
    unsigned ours[NSIG] = {0}, supervisors[NSIG] = {0};
    count_own_signals(supervisor, ours);
    do {
        send_message(supervisor->socket, SYNC);
        for (int number; (number = receive_message(supervisor->socket, 0)) > SYNC;)
            supervisors[number]++;
    } while (count_own_signals(supervisor, ours));

    for (int number = 1; number < NSIG; number++) {
        unsigned count = ours[number] + supervisors[number];
        if (count > 0 && record_stop_signal(number))
            supervisor->interruption = number;
        if (ours[number] && supervisors[number])
            count = getpgid(supervisor->result->pid) != getpgrp();
        while (count-- > 0)
            send_message(supervisor->socket, number);
    }
}

bool supervisor_wait(struct supervisor *supervisor, int64_t deadline_ns)
{
    if (supervisor->socket < 0)
        return true;
    while (!peer_has_exited(supervisor->socket)) {
        if (!signal_queue_poll(&supervisor->signals, supervisor->socket, deadline_ns))
            return false;
        if (!peer_has_exited(supervisor->socket)) {
            sleep_until(monotonic_ns() + GROUP_SIGNAL_SPREAD);
            forward_signals(supervisor);
        }
    }

    siginfo_t ending = {0};
    TEMP_FAILURE_RETRY(waitid(P_PID, (id_t)supervisor->pid, &ending, WEXITED | WNOWAIT));
    bool was_killed = !supervisor->result->end_ns;
    if (was_killed && supervisor->result->pid > 0) /* as was meant, by whoever killed our child */
        kill(supervisor->result->pid, SIGKILL);
    if (was_killed)
        record_ending(supervisor->result,
                      ending.si_code == CLD_EXITED ? W_EXITCODE(ending.si_status, 0)
                                                   : W_EXITCODE(0, ending.si_status),
                      monotonic_ns());

    /* A signal that came with the command's own must not end us before the report. */
    forward_signals(supervisor);
    file_close(&supervisor->socket);
    signal_queue_close(&supervisor->signals);
    return true;
}

void supervisor_close(struct supervisor *supervisor)
{
    file_close(&supervisor->socket);
    if (supervisor->pid > 0)
        TEMP_FAILURE_RETRY(waitpid(supervisor->pid, NULL, 0));
    /* As a container's first process, we inherit what the run has left behind. */
    while (getpid() == 1 && waitpid(-1, NULL, WNOHANG) > 0)
        continue;
    signal_queue_close(&supervisor->signals);
    if (supervisor->result != MAP_FAILED)
        munmap(supervisor->result, sizeof *supervisor->result);
}
