/* Turns a sample into a stack of the tree. */
#pragma once

#include "profile/processes.h"

/* Gives the node. Sets *too_deep where the copy of the stack ended before the stack did. */
uint32_t stack_of(struct processes *processes, const struct record *record, bool *too_deep);
