/* What a command of ours measures, and when it stops: a command that we run, a process that is
 * already running, or neither. This is the one owner of the subject's process tree. */
#pragma once

#include "output/json.h"
#include "process/supervisor.h"
#include "source/source.h"

struct subject_request {
    char *const *argv;   /* or NULL; beside a pid or a cgroup, it only says when to stop */
    pid_t pid;           /* or 0 */
    const char *cgroup;  /* or NULL */
    int64_t duration_ns; /* with no command; 0 means until a signal or the end of the process */
    const int *streams;  /* as for supervisor_open() */

    /* Attach to the command only once it has run for a moment, so that a shorter one is spared the
     * delay of process_tree_attach(). Children that end unwaited before then are missed. */
    bool attach_late;
};

/* For people: the command line, "process 123" or "cgroup PATH". Free it. NULL for no subject. */
char *subject_describe(const struct subject_request *request);

struct run_ending {
    int exit_code, signal, exec_error; /* as in struct command_result; 0 with no command */
    int interruption;                  /* a stop signal that came during the run, or 0 */
};

struct subject {
    struct subject_request request;
    struct process_tree *tree; /* NULL for no subject, and a sysroot's cgroup */
    int64_t start_ns, end_ns;  /* the second is 0 until it is over */
    struct run_ending ending;

    struct supervisor supervisor; /* with a command; else the next two */
    struct signal_queue stops;
    int process_fd;
    int64_t inspect_ns; /* when to look at the tree next */
    int64_t blind_ns;   /* before a late attachment, if a process was ignoring SIGCHLD; else 0 */
};

/* Close it even after a failure. From here on, stop signals only end a wait or go to the command.
 */
int subject_open(struct subject *subject, const struct subject_request *request);

/* Waits for a command that is still running. One that was never started is not run. */
void subject_close(struct subject *subject);

/* Makes cmd.* the meters of this subject. */
void subject_set_sources(const struct subject *subject, struct source_options *sources);

void subject_start(struct subject *subject);

/* Returns true once it is over, and false at the monotonic deadline. */
bool subject_wait(struct subject *subject, int64_t deadline_ns);

/* The kernel's totals for a command that was the subject and has ended; else NULL. */
const struct rusage *subject_usage(const struct subject *subject);

/* Why the subject's figures may not be all that it cost. Each gives NULL or a text to free. */
char *subject_leftovers_warning(const struct subject *subject);
char *subject_accounting_warning(const struct subject *subject, const struct machine *machine);

/* Appends those that apply to a JSON array. */
void subject_add_warnings(const struct subject *subject, const struct machine *machine,
                          json_t *warnings);
