#include "process/signals.h"

#include "base/array.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"

#include <poll.h>
#include <stdio.h>
#include <sys/signalfd.h>
#include <unistd.h>

static const int stops[] = {SIGINT, SIGTERM, SIGHUP};
static volatile sig_atomic_t recorded;

static sighandler_t handler_of(int number)
{
    struct sigaction action = {0};
    sigaction(number, NULL, &action);
    return action.sa_handler;
}

sigset_t stop_signals(void)
{
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < LENGTH(stops); i++)
        if (stops[i] != SIGHUP || handler_of(SIGHUP) != SIG_IGN)
            sigaddset(&set, stops[i]);
    return set;
}

int signal_queue_open(struct signal_queue *queue, sigset_t signals)
{
    if ((queue->fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK)) < 0)
        return fail_errno("cannot wait for signals");
    pthread_sigmask(SIG_BLOCK, &signals, &queue->old_mask);
    return 0;
}

void signal_queue_close(struct signal_queue *queue)
{
    if (queue->fd >= 0)
        pthread_sigmask(SIG_SETMASK, &queue->old_mask, NULL);
    file_close(&queue->fd);
}

bool signal_queue_poll(const struct signal_queue *queue, int other_fd, int64_t deadline_ns)
{
    struct pollfd fds[] = {{.fd = queue->fd, .events = POLLIN}, {.fd = other_fd, .events = POLLIN}};
    int ready;
    do {
        int64_t left_ns = deadline_ns - monotonic_ns();
        struct timespec left = timespec_of(left_ns > 0 ? left_ns : 0);
        ready = ppoll(fds, LENGTH(fds), &left, NULL);
    } while (ready < 0 && errno == EINTR);
    return ready > 0;
}

int signal_queue_wait(struct signal_queue *queue, int64_t deadline_ns)
{
    struct signalfd_siginfo info;
    if (deadline_ns > 0 && !signal_queue_poll(queue, -1, deadline_ns))
        return 0;
    return read(queue->fd, &info, sizeof info) > 0 ? (int)info.ssi_signo : 0;
}

static void record(int number)
{
    recorded = number;
}

static void replace_handlers(sighandler_t old, sighandler_t new)
{
    for (size_t i = 0; i < LENGTH(stops); i++)
        if (handler_of(stops[i]) == old)
            signal(stops[i], new);
}

void defer_stop_signals(void)
{
    replace_handlers(SIG_DFL, record);
}

void restore_stop_signals(void)
{
    replace_handlers(record, SIG_DFL);
}

bool record_stop_signal(int number)
{
    /* A blocked signal is queued even if it is ignored. */
    bool is_stop =
        (number == SIGINT || number == SIGQUIT || number == SIGTERM || number == SIGHUP) &&
        handler_of(number) != SIG_IGN;
    if (is_stop)
        record(number);
    return is_stop;
}

int recorded_stop_signal(void)
{
    return recorded;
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
