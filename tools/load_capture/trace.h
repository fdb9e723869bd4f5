/* A workload's event counts over time, from a live run or from a recording. */
#pragma once

#include "base/error.h"
#include "load/profile.h"
#include "load_capture/probe_calibration.h"
#include "load_capture/time_bins.h"
#include "process/subject.h"

enum probe_mode {
    NEVER_PROBE,
    PROBE,           /* calibrates if need be, but not beside a process that goes on running */
    CALIBRATE_PROBE, /* calibrates in any case */
};

struct load_trace {
    enum probe_mode probe_mode;
    struct time_bins bins;
    char machine[128];
    size_t cpu_count;      /* 0 where it is unknown */
    size_t active_threads; /* the maximum within one step; 0 if unknown */
    double base_mhz;       /* the clock to assume where none was measured; or 0 */

    /* Without a PMU. The readings are valid if `is_probed`; else there may be a reason. */
    struct core_speed core;
    bool is_probed;
    char probe_failure[ERROR_TEXT_SIZE];
    struct probe_calibration calibration;
    struct eviction_rates evictions;
    size_t probed_cores;
    double resident_bytes; /* NAN if it is unknown */

    struct run_ending ending;
};

/* Both take a trace that is zeroed except for `probe_mode` and `bins.step_s`. Free the bins even
 * after a failure. `warnings` is an array, or NULL. */
int trace_live(struct load_trace *trace, const struct subject_request *request, json_t *warnings);
int trace_recording(struct load_trace *trace, const char *path);

/* Whether build_profile() may use this meter. */
bool is_input_meter(const char *name);

/* Builds one level of a load profile. Appends messages to the array `warnings`, unless it is NULL.
 * Free the level's steps. */
int build_profile(const struct load_trace *trace, struct load_level *level, json_t *warnings);
