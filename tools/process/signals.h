/* How Prony is asked to stop: by SIGINT, SIGTERM or SIGHUP. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

enum { EXIT_CANNOT_EXECUTE = 126, EXIT_NOT_FOUND = 127, EXIT_SIGNAL_BASE = 128 };

/* Signals that are blocked, and read from a descriptor instead. */
struct signal_queue {
    int fd;
    sigset_t old_mask;
};

/* The stop signals. SIGHUP is left out where it is ignored, as under nohup. */
sigset_t stop_signals(void);

int signal_queue_open(struct signal_queue *queue, sigset_t signals);
void signal_queue_close(struct signal_queue *queue);

/* The next signal's number, or 0 at the monotonic deadline. */
int signal_queue_wait(struct signal_queue *queue, int64_t deadline_ns);

/* Waits until a signal is queued or `other_fd` is readable (true), or for the deadline (false). */
bool signal_queue_poll(const struct signal_queue *queue, int other_fd, int64_t deadline_ns);

/* Between these, a stop signal that is not ignored is only recorded, so that one that comes between
 * two runs of a command does not lose the report. */
void defer_stop_signals(void);
void restore_stop_signals(void);

/* Records a signal that was read from a queue, if it asks us to stop. Returns whether it does. */
bool record_stop_signal(int number);

/* The last stop signal that was recorded, or 0. */
int recorded_stop_signal(void);

/* What to return from main. If Ctrl-C killed the command, it kills us too, so that shells notice.
 */
int exit_like(int exit_code, int signal_number);
