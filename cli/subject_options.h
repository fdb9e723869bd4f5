/* Options of the commands that can attach to a process or a cgroup. */
#pragma once

#include "command.h"

#define PID_OPTION(given, verb)                                                                    \
    {                                                                                              \
        "pid", 'p', "PID", verb " a running process and its descendants", .count = &(given),       \
                                                                          .most = INT32_MAX        \
    }

/* Gives 0, or an exit status after a message. `cgroup` may be NULL. */
static inline int check_attachment(uint64_t pid, const char *cgroup)
{
    if (pid && cgroup)
        return usage_error("give --pid or --cgroup, not both");
    return cgroup && !*cgroup ? usage_error("--cgroup: the path is empty; the root is /") : 0;
}
