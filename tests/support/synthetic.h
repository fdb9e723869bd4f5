#pragma once

#include "machine/machine.h"

/* CPUs are numbered by package, then cache, then core, and second threads come last. All are
 * allowed. Close it with machine_close(). */
struct machine synthetic_machine(int packages, int caches_each, int cores_each, int threads);
