#include "process/child.h"

#include "base/array.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "process/file_limit.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile sig_atomic_t noted;

static void note_stop(int number)
{
    noted = number;
}

static sighandler_t handler_of(int number)
{
    struct sigaction action = {0};
    sigaction(number, NULL, &action);
    return action.sa_handler;
}

static void replace_stop_handlers(sighandler_t old, sighandler_t new)
{
    static const int stops[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < LENGTH(stops); i++)
        if (handler_of(stops[i]) == old)
            signal(stops[i], new);
}

void stops_catch(void)
{
    replace_stop_handlers(SIG_DFL, note_stop);
}

void stops_release(void)
{
    replace_stop_handlers(note_stop, SIG_DFL);
}

int stop_noted(void)
{
    return noted;
}

static sigset_t awaited_signals(void)
{
    static const int signals[] = {SIGCHLD, SIGHUP,  SIGINT,  SIGQUIT,  SIGTERM,
                                  SIGUSR1, SIGUSR2, SIGALRM, SIGWINCH, SIGPWR};
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < LENGTH(signals); i++)
        sigaddset(&set, signals[i]);
    for (int number = SIGRTMIN; number <= SIGRTMAX; number++)
        sigaddset(&set, number);
    return set;
}

static void silence(void)
{
    int null = open("/dev/null", O_RDWR);
    for (int fd = STDIN_FILENO; null >= 0 && fd <= STDERR_FILENO; fd++)
        dup2(null, fd);
    if (null > STDERR_FILENO)
        close(null);
}

_Noreturn static void become(char *const *argv, int gate, const sigset_t *mask, bool silent)
{
    char go;
    stops_release(); /* or our handler would swallow a signal that is waiting for the command */
    if (TEMP_FAILURE_RETRY(read(gate, &go, 1)) != 1)
        _exit(EXIT_NOT_FOUND);
    if (silent)
        silence();
    restore_file_limit();
    sigprocmask(SIG_SETMASK, mask, NULL);
    execvp(argv[0], argv);

    int error = errno;
    file_write_all(gate, &error, sizeof error);
    _exit(error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE);
}

int child_prepare(struct child *child, char *const *argv, bool silent)
{
    int ends[2];
    *child = (struct child){0};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return fail_errno("cannot start %s", argv[0]);

    /* Orphans of the command become ours, so that their cost is counted too. With SIGCHLD ignored
     * the kernel would discard every status. */
    prctl(PR_SET_CHILD_SUBREAPER, 1UL);
    static bool children_were_ignored;
    children_were_ignored |= signal(SIGCHLD, SIG_DFL) == SIG_IGN;
    sigset_t awaited = awaited_signals();
    pthread_sigmask(SIG_BLOCK, &awaited, &child->old_mask);

    if ((child->pid = fork()) == 0) {
        close(ends[0]);
        if (children_were_ignored)
            signal(SIGCHLD, SIG_IGN);
        become(argv, ends[1], &child->old_mask, silent);
    }
    int status = child->pid < 0 ? fail_errno("cannot start %s", argv[0]) : 0;
    close(ends[1]);
    child->gate = ends[0];
    if (status < 0) {
        file_close(&child->gate);
        pthread_sigmask(SIG_SETMASK, &child->old_mask, NULL);
    } else if (noted) {
        raise(noted); /* it is blocked now, so child_wait() will find it */
    }
    return status;
}

void child_release(struct child *child)
{
    child->start_ns = monotonic_ns();
    send(child->gate, "", 1, MSG_NOSIGNAL);
}

void child_abandon(struct child *child)
{
    file_close(&child->gate);
    TEMP_FAILURE_RETRY(waitpid(child->pid, NULL, 0));
    pthread_sigmask(SIG_SETMASK, &child->old_mask, NULL);
}

static void add_usage(struct rusage *sum, const struct rusage *part)
{
    timeradd(&sum->ru_utime, &part->ru_utime, &sum->ru_utime);
    timeradd(&sum->ru_stime, &part->ru_stime, &sum->ru_stime);
    sum->ru_maxrss = part->ru_maxrss > sum->ru_maxrss ? part->ru_maxrss : sum->ru_maxrss;
    sum->ru_minflt += part->ru_minflt;
    sum->ru_majflt += part->ru_majflt;
    sum->ru_nvcsw += part->ru_nvcsw;
    sum->ru_nivcsw += part->ru_nivcsw;
}

static bool reap(struct child *child)
{
    siginfo_t ended = {0};
    if (child->before_reaping &&
        waitid(P_PID, (id_t)child->pid, &ended, WEXITED | WNOHANG | WNOWAIT) == 0 && ended.si_pid)
        child->before_reaping(child->context);

    struct rusage usage;
    int status;
    for (pid_t pid; (pid = wait4(-1, &status, WNOHANG, &usage)) > 0;) {
        add_usage(&child->usage, &usage);
        if (pid == child->pid) {
            child->end_ns = monotonic_ns();
            child->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
            child->exit_code =
                child->signal ? EXIT_SIGNAL_BASE + child->signal : WEXITSTATUS(status);
        }
    }
    return child->end_ns != 0;
}

static void pass_on(struct child *child, const siginfo_t *info)
{
    int number = info->si_signo;
    bool is_key = number == SIGINT || number == SIGQUIT;
    /* A blocked signal arrives even if it is ignored, as SIGHUP is under nohup. */
    if ((is_key || number == SIGTERM || number == SIGHUP) && handler_of(number) != SIG_IGN)
        noted = child->interruption = number;
    /* The terminal's keys and its changes of size reach the whole process group, the child too. */
    bool from_terminal = info->si_code == SI_KERNEL && (is_key || number == SIGWINCH);
    if (!child->end_ns && (!from_terminal || getpgid(child->pid) != getpgrp()))
        kill(child->pid, number);
}

bool child_wait(struct child *child, int64_t deadline_ns)
{
    sigset_t awaited = awaited_signals();
    siginfo_t info;
    while (!reap(child)) {
        int64_t left_ns = deadline_ns - monotonic_ns();
        if (left_ns <= 0)
            return false;
        struct timespec left = timespec_of(left_ns);
        if (sigtimedwait(&awaited, &info, &left) > 0 && info.si_signo != SIGCHLD)
            pass_on(child, &info);
    }

    /* A signal that came with the child's own must not end us before the report. */
    while (sigtimedwait(&awaited, &info, &(struct timespec){0}) > 0)
        if (info.si_signo != SIGCHLD)
            pass_on(child, &info);
    recv(child->gate, &child->exec_error, sizeof child->exec_error, MSG_DONTWAIT);
    file_close(&child->gate);
    pthread_sigmask(SIG_SETMASK, &child->old_mask, NULL);
    return true;
}

int exit_like(int exit_code, int signal_number)
{
    if (signal_number == SIGINT) {
        fflush(NULL);
        signal(SIGINT, SIG_DFL);
        raise(SIGINT);
    }
    return exit_code;
}
