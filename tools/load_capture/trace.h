/* A workload's event counts over time, from a live run or from a recording. */
#pragma once

#include "load/profile.h"
#include "load_capture/time_bins.h"
#include "process/subject.h"

struct load_trace {
    struct time_bins bins;
    char machine[128];
    size_t cpu_count;      /* 0 where it is unknown */
    size_t active_threads; /* the maximum within one step; 0 if unknown */
    double base_mhz;       /* the clock to assume where none was measured; or 0 */

    struct run_ending ending;
};

/* Both take a trace that is zeroed except for `bins.step_s`. Free the bins even after a failure.
 * `warnings` is an array, or NULL. */
int trace_live(struct load_trace *trace, const struct subject_request *request, json_t *warnings);
int trace_recording(struct load_trace *trace, const char *path);

/* Whether build_profile() may use this meter. */
bool is_input_meter(const char *name);

/* Builds one level of a load profile. Appends messages to the array `warnings`, unless it is NULL.
 * Free the level's steps. */
int build_profile(const struct load_trace *trace, struct load_level *level, json_t *warnings);
