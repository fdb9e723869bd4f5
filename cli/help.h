#pragma once

#include "command.h"

/* Prints a command's page. `options` is NULL-terminated. */
void print_help(const struct command *command, const struct command_option *const *options);
