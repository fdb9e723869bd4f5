/* Runs the commands: each once a round, in an order drawn afresh for every round. */
#pragma once

#include "compare/verdict.h"
#include "measure/measure.h"

enum { AUTOMATIC = -1 };

struct contest_rules {
    size_t rounds;       /* 0: DEFAULT_ROUNDS, or as many as the time allows or the verdict needs */
    int64_t duration_ns; /* of those */
    bool may_stop_early;
    int warmups;         /* rounds, or AUTOMATIC */
    const char *prepare; /* is run before every run, untimed; or NULL */
    struct source_options sources;
};

/* Fills in the runs and the verdict. A command that fails is an error. A signal ends it after the
 * last whole round, and is left in *interruption. */
int contest_run(const struct contest_rules *rules, struct comparison *comparison,
                int *interruption);
