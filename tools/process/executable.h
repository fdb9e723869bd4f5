#pragma once

#include <stdbool.h>

/* The file that execvp() would run, to be freed; NULL if PATH has none. */
char *executable_find(const char *name);

/* Whether running it changes this process's user or group, or adds capabilities. The kernel then
 * closes the process to perf, and the loader ignores LD_PRELOAD. */
bool executable_gains_privilege(const char *path);
