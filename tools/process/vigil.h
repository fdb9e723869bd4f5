/* Waiting, with no command of our own, for the user to stop us or for a process to end. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct vigil {
    pid_t pid;
    int signal_fd, process_fd;
    sigset_t old_mask;
    int signal; /* the one that ended the wait, or 0 */
};

/* Until it is closed, SIGINT, SIGTERM and SIGHUP only end a wait. `pid` may be 0. */
int vigil_open(struct vigil *vigil, pid_t pid);
void vigil_close(struct vigil *vigil);

/* True if a signal came or the process ended; false at the monotonic deadline. */
bool vigil_wait(struct vigil *vigil, int64_t deadline_ns);
