/* Profiles one run of a command, or a running process, a cgroup or the machine for some time. */
#pragma once

#include "profile/formats.h"

struct profile_request {
    struct subject_request subject; /* a command, a pid or a cgroup */
    bool whole_machine;             /* then a command only says when to stop */
    int64_t period_ns;              /* of CPU time, between samples */
    int64_t interval_ns;            /* between readings of energy */
    size_t stack_size;
    struct model_choice model;
    enum weight weight;
    bool splits_threads, symbols_only;
    const struct profile_baseline *baseline; /* or NULL */

    /* If set, this file is rewritten at least once a second. The caller saves the final version. */
    const char *path;
    profile_format *format;
};

/* Succeeds even if the command fails or cannot be run; see its `ending`. Always free the profile.
 */
int profile_run(const struct profile_request *request, struct profile *profile);
