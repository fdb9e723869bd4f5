/* What the eviction probe reads beside triggers whose rates are known. */
#pragma once

#include "load_capture/eviction_probe.h"

enum reference_load { REGISTERS_ONLY, CHASE_IN_L3, CHASE_IN_MEMORY, STREAM, REFERENCE_LOADS };

/* The probe cannot tell reads from writes. A stream writes one line in three, as a triad does. */
#define STREAM_WRITTEN_SHARE (1.0 / 3)

struct probe_calibration {
    double l2_ns, l3_ns; /* as for eviction_curve_rates() */
    double l2_bytes, l3_bytes;
    struct reference_reading {
        struct eviction_rates evictions;
        double lines_per_s; /* of CPU time */
    } loads[REFERENCE_LOADS];
};

/* Returns false if there is none in the calibration cache. */
bool probe_calibration_read(struct probe_calibration *calibration, const struct machine *machine);

/* Loads one CPU and the memory for two seconds, and caches the result. */
int probe_calibration_measure(struct probe_calibration *calibration, const struct machine *machine,
                              const struct worker_placement *allowed);
