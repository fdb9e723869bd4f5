/* A workload for the replay to match. It is real code, and shares none with the triggers. */
#pragma once

#include <stddef.h>
#include <sys/types.h>

/* Forks a process in which so many threads compress text and rest, until it is killed or we end.
 * Gives its id once it is at work, or a negative errno. */
pid_t original_start(size_t threads);
