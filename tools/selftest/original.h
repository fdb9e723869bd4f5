/* The reference workload that a replay must match. It shares no code with the triggers. */
#pragma once

#include <stddef.h>
#include <sys/types.h>

/* Forks a process whose threads compress text and sleep, until it is killed or its parent exits.
 * Returns its pid after a warm-up, or a negative errno. */
pid_t workload_start(size_t threads);
