#pragma once

#include <stdbool.h>
#include <stddef.h>

/* The user's private directory in memory. Fails where it is missing and not to be created, or
 * where someone else has taken its name. */
int user_directory(char *path, size_t size, bool create);
