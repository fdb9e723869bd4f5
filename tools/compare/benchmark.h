/* Runs the benchmark in rounds. Each round runs every command once, in a new random order. */
#pragma once

#include "compare/significance.h"
#include "measure/measure.h"

enum { AUTOMATIC = -1 };

struct benchmark_options {
    size_t rounds;       /* 0: up to DEFAULT_ROUNDS, within the time limit */
    int64_t duration_ns; /* the time limit, if `rounds` is 0 */
    bool may_stop_early;
    int warmups;         /* rounds, or AUTOMATIC */
    const char *prepare; /* is run before every run, untimed; or NULL */
    struct source_options sources;
};

/* Fills in the runs and the result. A command that fails is an error. After a signal, only complete
 * rounds are kept, and the signal is stored in *interruption. */
int benchmark_run(const struct benchmark_options *settings, struct comparison *comparison,
                  int *interruption);
