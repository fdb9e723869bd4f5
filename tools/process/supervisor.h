/* Runs a command under a supervisor: a process of ours that is its parent and a subreaper.
 *
 *     prony -> supervisor -> command -> ...
 *
 * Each run has its own, so the run's orphans are counted with it and nobody else's are. It is also
 * in our process group, which tells a signal for the whole group from one for Prony alone. */
#pragma once

#include "machine/proc_pid.h"
#include "process/signals.h"

#include <sys/resource.h>

struct command_result {
    int exit_code;       /* as a shell gives it: 128 + N for the signal N, 126 and 127 */
    int signal;          /* that ended the command, or 0 */
    int exec_error;      /* the errno with which it could not be run, or 0 */
    bool left_processes; /* some of its descendants were still running when it ended */
    pid_t pid;
    int64_t start_ns, end_ns;
    struct rusage usage;    /* of all the processes that were waited for, orphans included */
    struct schedstat times; /* of the command's first thread */
};

struct supervisor {
    pid_t pid;
    int socket; /* -1 once the supervisor has exited */
    struct signal_queue signals;
    struct command_result *result; /* shared memory; complete once the command has ended */
    int interruption;              /* a stop signal that came while it ran, or 0 */
};

/* Forks the supervisor, so that counters can be attached to it for the command to inherit. Call it
 * early: the command's peak memory starts from ours. `streams` has the three descriptors that
 * become its standard input, output and error, or is NULL for ours. Until the command has ended,
 * signals wait for supervisor_wait(). */
int supervisor_open(struct supervisor *supervisor, char *const *argv, const int *streams);
void supervisor_start(struct supervisor *supervisor);

/* Forwards signals until the command ends (true) or the monotonic deadline comes (false). The
 * supervisor then stays a zombie, with the run's totals in /proc, until it is closed. */
bool supervisor_wait(struct supervisor *supervisor, int64_t deadline_ns);

/* A command that was never started is not run. */
void supervisor_close(struct supervisor *supervisor);
