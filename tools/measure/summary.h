/* From a run's frames to its figures. */
#pragma once

#include "board/span.h"
#include "measure/run_report.h"
#include "sampler/sampler.h"

#include <sys/resource.h>

/* A run that has just ended. */
struct run {
    const struct machine *machine;
    const struct source_options *options;
    struct sampler *sampler;
    struct span span;
    int64_t wall_ns;
    bool brief;
    const struct rusage *usage; /* NULL unless the subject was our own child */
};

/* Fills the report's figures, and says why the usual ones that it lacks are missing. */
void summarise(const struct run *run, struct run_report *report);
