/* Runs the benchmark in rounds. Each round runs every command once, in a new random order. */
#pragma once

#include "compare/runner.h"
#include "compare/significance.h"

enum { AUTOMATIC = -1 };

struct benchmark_options {
    size_t min_rounds, max_rounds;
    int64_t duration_ns; /* the time limit, once there are `min_rounds` */
    bool may_stop_early;
    int warmups; /* rounds, or AUTOMATIC */
    struct runner_options runner;
};

/* Free its texts, each of which may be NULL. */
struct benchmark_ending {
    int interruption;     /* a stop signal, or 0 */
    char *error_output;   /* the end of the standard error of the command that failed */
    char *cleanup_error;  /* why the last cleanup failed, which does not spoil the result */
    char *cleanup_output; /* the end of its standard error */
};

/* Fills in the runs and the result. After a signal, only complete rounds are kept. */
int benchmark_run(const struct benchmark_options *settings, struct comparison *comparison,
                  struct benchmark_ending *ending);
