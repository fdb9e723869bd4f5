/* Machines that are made up, and pools of workers on them. */
#pragma once

#include "machine/machine.h"

#include <prony/tasks.h>

/* CPUs are numbered by package, then cache, then core, and second threads come last. All are
 * allowed. Close it with machine_close(). */
struct machine synthetic_machine(int packages, int caches_each, int cores_each, int threads);

/* On so many packages of four cores; or with 0, on the real machine. */
struct prony_tasks *start_pool(unsigned workers, int packages);

struct prony_tasks_statistics report_of(struct prony_tasks *pool);
