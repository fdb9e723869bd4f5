/* Explains a workload's eviction rates as a mix of the reference loads. docs/clone.md has the
 * model. */
#pragma once

#include "load/profile.h"
#include "load_capture/probe_calibration.h"

struct memory_evidence {
    struct eviction_rates evictions;
    double user_share;     /* of the CPU time */
    double busy_share;     /* busy CPUs for each core that was probed */
    double busy_cpus;      /* the mean over the whole level */
    double resident_bytes; /* NAN if it is unknown */
};

/* Adds the loads, the streams and the cycles that they replace to each step of the level, in
 * proportion to its user time, and fills the level's estimates. It leaves `is_probed` false, and
 * the steps as they are, if the evictions may all be the kernel's. */
void memory_model_apply(const struct probe_calibration *calibration,
                        const struct memory_evidence *evidence, struct load_level *level);
