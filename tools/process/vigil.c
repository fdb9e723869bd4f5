#include "process/vigil.h"

#include "base/array.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"

#include <poll.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <unistd.h>

/* For a kernel with no pidfd. */
#define POLL_EVERY (50 * MILLISECOND)

int vigil_open(struct vigil *vigil, pid_t pid)
{
    sigset_t stops;
    struct sigaction hangup;
    sigemptyset(&stops);
    sigaddset(&stops, SIGINT);
    sigaddset(&stops, SIGTERM);
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN) /* nohup */
        sigaddset(&stops, SIGHUP);

    *vigil = (struct vigil){.pid = pid, .signal_fd = signalfd(-1, &stops, SFD_CLOEXEC)};
    if (vigil->signal_fd < 0)
        return fail_errno("cannot wait for signals");
    vigil->process_fd = pid ? (int)syscall(SYS_pidfd_open, pid, 0) : -1;
    pthread_sigmask(SIG_BLOCK, &stops, &vigil->old_mask);
    return 0;
}

void vigil_close(struct vigil *vigil)
{
    file_close(&vigil->signal_fd);
    file_close(&vigil->process_fd);
    pthread_sigmask(SIG_SETMASK, &vigil->old_mask, NULL);
}

bool vigil_wait(struct vigil *vigil, int64_t deadline_ns)
{
    struct pollfd fds[] = {{.fd = vigil->signal_fd, .events = POLLIN},
                           {.fd = vigil->process_fd, .events = POLLIN}};
    bool must_poll = vigil->pid && vigil->process_fd < 0;
    do {
        int64_t left_ns = deadline_ns - monotonic_ns();
        left_ns = must_poll && left_ns > POLL_EVERY ? POLL_EVERY : left_ns;
        struct timespec left = timespec_of(left_ns > 0 ? left_ns : 0);
        struct signalfd_siginfo info;
        if (ppoll(fds, LENGTH(fds), &left, NULL) > 0) {
            if (fds[0].revents && read(vigil->signal_fd, &info, sizeof info) > 0)
                vigil->signal = (int)info.ssi_signo;
            return true;
        }
        if (must_poll && kill(vigil->pid, 0) < 0 && errno == ESRCH)
            return true;
    } while (monotonic_ns() < deadline_ns);
    return false;
}
