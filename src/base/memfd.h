/* Opens a memfd that a wrapping command shares with the programs that it runs. Inline, since the
 * preloaded library does not link libprony. */
#pragma once

#include "base/text.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

/* `variable` holds its path. That goes through /proc/PID, where a program that outlives Prony may
 * find another's file, so the name is checked. Gives a descriptor, or -1. */
static inline int memfd_open_offered(const char *variable, const char *name, int flags)
{
    char expected[64], target[64] = "";
    const char *path = secure_getenv(variable);
    if (!path || !text_format(expected, sizeof expected, "/memfd:%s ", name) ||
        readlink(path, target, sizeof target - 1) < 0 || !starts_with(target, expected))
        return -1;
    return open(path, flags | O_CLOEXEC);
}
