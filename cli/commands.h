/* Every command. */
#pragma once

#include "command.h"

/* In the order of the help, where a heading starts a group. A NULL command ends it. */
extern const struct listed_command {
    const struct command *command;
    const char *heading;
} commands[];

/* NULL where there is none. */
const struct command *command_named(const char *name);
