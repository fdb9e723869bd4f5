/* A command that we wrap. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/resource.h>
#include <sys/types.h>

enum { EXIT_CANNOT_EXECUTE = 126, EXIT_NOT_FOUND = 127, EXIT_SIGNAL_BASE = 128 };

struct child {
    pid_t pid;
    int gate; /* a socket: the word to go one way, an errno from exec the other */
    sigset_t old_mask;

    int64_t start_ns, end_ns;
    int exit_code;       /* as a shell gives it: 128 + N for the signal N, 126 and 127 */
    int signal;          /* that ended it, or 0 */
    int interruption;    /* a signal that asked us to stop meanwhile, and is not ignored; or 0 */
    int exec_error;      /* the errno with which it could not be run, or 0 */
    struct rusage usage; /* with its descendants that have ended, orphans included */

    /* If set, called once it has ended, while /proc still has its totals. */
    void (*before_reaping)(void *context);
    void *context;
};

/* Forks, and holds the child just before its exec, so that counters can be attached to it. Fork
 * early: the child's peak memory starts from ours. `silent` gives it /dev/null for its input and
 * output. From here until it has ended, our signals wait for child_wait(). */
int child_prepare(struct child *child, char *const *argv, bool silent);

/* One of these must follow. */
void child_release(struct child *child);
void child_abandon(struct child *child);

/* Passes signals on until the child ends (true) or the monotonic deadline comes (false). */
bool child_wait(struct child *child, int64_t deadline_ns);

/* For the moments between children: SIGINT, SIGTERM and SIGHUP are only noted, unless they are
 * ignored. One that was noted is passed on to the next child. */
void stops_catch(void);
void stops_release(void);

/* The last signal that asked us to stop, while a child ran or while they were caught; or 0. */
int stop_noted(void);

/* What to return from main. A child that Ctrl-C killed takes us with it, so that shells notice. */
int exit_like(int exit_code, int signal_number);
