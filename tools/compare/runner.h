/* Runs a command once, with its input and its setup, prepare and cleanup commands. */
#pragma once

#include "compare/comparison.h"
#include "measure/measure.h"

struct runner_options {
    const char *shell; /* for commands that use one; NULL for DEFAULT_SHELL */
    bool ignore_failure, show_output;
    struct source_options sources;
};

struct runner {
    struct runner_options options;
    const struct comparison *comparison;
    const struct machine *machine;

    /* The rest starts as zero. */
    const struct candidate *set_up; /* whose setup ran last, and has not been cleaned up */
    bool is_verbose[MAX_COMMANDS];  /* it writes so much to standard error that we discard that */
    char *error_output;             /* the end of a failed command's standard error; free it */
};

/* Finds, before anything runs, what would stop a command from starting. */
int runner_check(const struct runner *runner);

/* Gives -EINTR after a stop signal. Free the report even after a failure. */
int runner_measure(struct runner *runner, size_t index, struct run_report *report);

/* Runs the cleanup commands that belong to the last setup. */
int runner_clean_up(struct runner *runner);
