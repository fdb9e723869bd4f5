/* What the machine and a subject did between two moments: what `prony stat` reports, and what
 * prony_measurement_start() gives any program. */
#pragma once

#include "client/connection.h"
#include "client/energy.h"

#include <pthread.h>
#include <sys/resource.h>

struct measurement {
    struct connection connection;
    struct source_options sources;

    pthread_mutex_t lock; /* of the frames, which the sampler's threads add while it runs */
    struct board_accumulator frames;
};

/* With no globs, it takes the usual meters; an interval of 0 is the usual one too. The machine may
 * be NULL. The measurement must not move. Close it even after a failure. */
int measurement_open(struct measurement *measurement, const struct machine *machine,
                     const struct source_options *sources, int64_t interval_ns);
void measurement_close(struct measurement *measurement);

/* After the connection has been started and stopped. `usage` is the kernel's totals for a command
 * that we ran, and NULL for any other subject. */
int measurement_figures(const struct measurement *measurement, int64_t wall_ns,
                        const struct rusage *usage, struct figures *figures);

/* Why it has no figure of this name. */
struct explanation measurement_explain(const struct measurement *measurement, const char *name);
