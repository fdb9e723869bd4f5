/* Saves what --sysroot needs of a machine, and nothing that says which machine it is. */
#pragma once

#include "machine/perf_access.h"

struct capture_summary {
    size_t files;
    size_t forbidden; /* files that we may not read; they are saved empty, with mode 000 */
    struct diagnosis registers; /* why those of an x86 processor are missing; else empty */
};

int capture_machine(const char *path, struct capture_summary *summary);
