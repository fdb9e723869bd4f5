/* Converts a command line to an argument vector. */
#pragma once

#include <stdbool.h>

/* A shell adds a millisecond to a run, so one is used only for what is more than a program's name
 * and plain arguments. */
bool needs_shell(const char *command);

/* NULL-terminated. One free() releases it all. */
char **command_to_argv(const char *command, bool shell);
