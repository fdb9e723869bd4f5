/* Profiles one run of a command, or a stretch in the life of a process. */
#pragma once

#include "process/child.h"
#include "profile/formats.h"

struct profile_request {
    char *const *argv; /* or NULL, with a pid */
    pid_t pid;
    int64_t duration_ns; /* of a pid: 0 means until a signal, or its end */
    int64_t period_ns;   /* of CPU time, between samples */
    int64_t interval_ns; /* between readings of energy */
    size_t stack_size;
    struct watts watts;
    enum weight weight;
    const json_t *baseline; /* or NULL */

    /* Unless it is NULL, this file is kept less than a second old. The last save is the caller's.
     */
    const char *path;
    const struct profile_format *format;
};

/* A command that fails, or cannot be run, is no failure here: `child` tells. Free the profile
 * in any case. */
int profile_run(const struct profile_request *request, struct profile *profile,
                struct child *child);
