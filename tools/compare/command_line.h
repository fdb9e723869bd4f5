/* Turns the text of a command into the arguments for exec. */
#pragma once

#include <stdbool.h>

#define DEFAULT_SHELL "/bin/sh"

/* Splits at blanks, honouring quotes and backslashes as a shell does, but expands nothing. With a
 * `shell`, that text is split instead, and followed by -c and the command. Returns a
 * NULL-terminated vector that one free() releases; or NULL, with an error, for an open quote or no
 * words. */
char **command_to_argv(const char *command, const char *shell);

/* A shell adds a millisecond to a run, so it is not used for a program with plain arguments. */
bool needs_shell(const char *command);
